/** Labels, annotations and taints that v1 knows by another name, wherever an object uses them. */

import { ANNOTATION, LABEL, TAINT } from '../../core/apis/kubernetes/names.ts';
import { isFields, type Path } from '../input/document.ts';
import { MAX_DEPTH } from '../input/limits.ts';
import type { Draft } from './draft.ts';

const OLD_POOL_LABEL = 'karpenter.sh/provisioner-name';
const OLD_TAINT = 'karpenter.sh/disruption';
const DO_NOT_CONSOLIDATE = 'karpenter.sh/do-not-consolidate';
const OLD_PROTECTIONS: readonly unknown[] = ['karpenter.sh/do-not-evict', DO_NOT_CONSOLIDATE];
const LABEL_MAPS: readonly unknown[] = ['labels', 'nodeSelector', 'matchLabels'];

export function renameKeys(draft: Draft): void {
  const visit = (value: unknown, path: Path): void => {
    if (path.length > MAX_DEPTH) return;
    const children = Array.isArray(value) ? value.entries() : isFields(value) ? Object.entries(value) : [];
    for (const [step, child] of children) visit(child, [...path, step]);
    renameAt(draft, path, value);
  };
  visit(draft.fields, []);
}

function renameAt(draft: Draft, path: Path, value: unknown): void {
  const [key, map, parent] = [path.at(-1), path.at(-2), path.slice(0, -1)];
  if (key === OLD_POOL_LABEL && LABEL_MAPS.includes(map)) draft.move(path, [...parent, LABEL.nodePool]);
  if (value === OLD_POOL_LABEL && (key === 'key' || key === 'topologyKey')) draft.set(path, LABEL.nodePool);
  if (value === OLD_TAINT && key === 'key' && path.at(-3) === 'tolerations') {
    draft.set(path, TAINT.disrupted.key);
    // The new taint has no value.
    draft.remove([...parent, 'value']);
    draft.set([...parent, 'operator'], 'Exists');
  }
  if (map === 'annotations' && OLD_PROTECTIONS.includes(key)) {
    if (key === DO_NOT_CONSOLIDATE)
      draft.note(
        path,
        `it became ${ANNOTATION.doNotDisrupt}, which also keeps the node from being replaced for drift.`,
      );
    draft.move(path, [...parent, ANNOTATION.doNotDisrupt]);
  }
}
