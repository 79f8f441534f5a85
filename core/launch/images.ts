import type { Labels } from '../kubernetes/objects.ts';
import { matchesSelector } from '../kubernetes/selectors.ts';
import type { Image } from './model.ts';

/** The image that an instance type or node with these labels boots. */
export function imageFor(images: readonly Image[], labels: Labels): Image | undefined {
  return images.find(({ requirements }) => matchesSelector({ matchExpressions: requirements }, labels));
}
