/** Finds the syntax node in which a YAML value is written. */

import { type Document, isAlias, isMap, isScalar, isSeq } from 'yaml';
import { unmaskPlaceholders } from './placeholders.ts';

/** The syntax nodes of a value and, in a map, of its key. */
export interface Written {
  readonly key?: unknown;
  readonly value?: unknown;
}

/** Follows aliases and merge keys to where the value is really written. */
export function childOf(document: Document, parent: unknown, step: string | number): Written | undefined {
  const node = isAlias(parent) ? parent.resolve(document) : parent;
  if (isSeq(node)) return typeof step === 'number' ? { value: node.items[step] } : undefined;
  if (!isMap(node)) return undefined;
  const under = (name: unknown) =>
    node.items.filter(({ key }) => isScalar(key) && unmaskPlaceholders(key.source ?? '') === name);
  const bases = under('<<').flatMap(({ value }) => (isSeq(value) ? value.items : [value]));
  return under(step).at(-1) ?? bases.map((base) => childOf(document, base, step)).find(Boolean);
}
