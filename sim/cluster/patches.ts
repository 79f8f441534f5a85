import { isDeepStrictEqual } from 'node:util';
import { ServiceError } from '../../core/base/errors.ts';
import type { JsonPatch } from '../../core/ports/kube.ts';

type Fields = Readonly<Record<string, unknown>>;

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function fieldOf(value: unknown, name: string): unknown {
  return typeof value === 'object' && value !== null && Object.hasOwn(value, name)
    ? Reflect.get(value, name)
    : undefined;
}

/** Follows a path such as `spec.disruption.consolidateAfter`. */
export function fieldAt(value: unknown, path: string): unknown {
  return path.split('.').reduce(fieldOf, value);
}

/** RFC 7386. Whatever the patch leaves as it was stays the same object, so `===` tells what changed. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return target === patch || isDeepStrictEqual(target, patch) ? target : patch;
  let changed: Record<string, unknown> | undefined = isFields(target) ? undefined : {};
  for (const name of Object.keys(patch)) {
    const value = patch[name];
    if (value === undefined) continue;
    const before = isFields(target) ? fieldOf(target, name) : undefined;
    const after = value === null ? undefined : applyMergePatch(before, value);
    if (after === before) continue;
    changed ??= Object.assign({}, target);
    if (after === undefined) delete changed[name];
    else changed[name] = after;
  }
  return changed ?? target;
}

/** RFC 6902's `add` and `test`. Gives undefined if a test fails. */
export function applyJsonPatch(target: unknown, patch: JsonPatch): unknown {
  let document = target;
  for (const { op, path, value } of patch) {
    const steps = path.split('/').slice(1);
    const names = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    if (op === 'add') document = add(document, names, value, path);
    else if (!isDeepStrictEqual(names.reduce(fieldOf, document) ?? null, value)) return undefined;
  }
  return document;
}

function add(parent: unknown, [name, ...rest]: readonly string[], value: unknown, path: string): unknown {
  if (name === undefined) return value;
  if (isFields(parent)) return { ...parent, [name]: add(fieldOf(parent, name), rest, value, path) };
  if (Array.isArray(parent)) {
    const index = name === '-' ? parent.length : Number(name);
    if (rest.length === 0 && index <= parent.length) return parent.toSpliced(index, 0, value);
    if (index < parent.length) return parent.with(index, add(parent[index], rest, value, path));
  }
  throw new ServiceError('422', `the patch adds to ${path}, whose parent does not exist`);
}
