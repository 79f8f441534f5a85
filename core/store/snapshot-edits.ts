/** The difference between two states of the cluster, as a script of edits for each list that has changed. */

import { compareText } from '../base/collections.ts';
import { isEqual } from '../base/equal.ts';
import type { Pod } from '../model/cluster/model.ts';
import { type Fields, fieldsOf } from './format.ts';
import { PodEncoder, type PodRow, type PodTables, podOf, type SharedPodParts } from './snapshot-pods.ts';

/** By name: the lists of a `Cluster` and of a `Checkpoint`. */
export type Lists = Readonly<Record<string, readonly unknown[]>>;

/**
 * Edits run through a list from its start to its end. A positive number keeps so many items, and a negative one drops
 * them. `[item]` inserts an item, which for a pod is its row. An object sets fields of the next item, where null unsets.
 */
export type Edit = number | readonly [unknown] | Fields;

export interface Step extends PodTables {
  readonly edits: Readonly<Record<string, readonly Edit[]>>;
}

const asItIs = (item: unknown): unknown => item;

export function stepBetween(before: Lists, after: Lists): Step {
  const encoder = new PodEncoder();
  const edits: Record<string, Edit[]> = {};
  for (const [name, items] of Object.entries(after)) {
    const old = before[name] ?? [];
    if (old === items) continue;
    const encode = name === 'pods' ? (pod: unknown) => encoder.rowOf(pod as Pod) : asItIs;
    const script = editsBetween(old, items, name, encode);
    if (script.some((edit) => typeof edit !== 'number' || edit < 0)) edits[name] = script;
  }
  return { edits, ...encoder.takeTables() };
}

/** Right for lists in any order, and short for those that are sorted by namespace and name. */
export function editsBetween(
  before: readonly unknown[],
  after: readonly unknown[],
  list = '',
  encode = asItIs,
): Edit[] {
  const edits: Edit[] = [];
  const pass = (count: number): void => {
    const last = edits.at(-1);
    if (typeof last === 'number' && last * count > 0) edits[edits.length - 1] = last + count;
    else if (count !== 0) edits.push(count);
  };
  let from = 0;
  let to = 0;
  while (from < before.length && to < after.length) {
    const start = from;
    while (from < before.length && Object.is(before[from], after[to])) {
      from++;
      to++;
    }
    pass(from - start);
    if (from === before.length || to === after.length) break;
    const [old, item] = [before[from], after[to]];
    const order = compareIdentities(old, item);
    if (order <= 0) from++;
    if (order >= 0) to++;
    if (order < 0) pass(-1);
    else if (order > 0) edits.push([encode(item)]);
    else if (isEqual(old, item)) pass(1);
    else edits.push(...replacement(fieldsOf(old), item, list, encode));
  }
  pass(from - before.length);
  for (const item of after.slice(to)) edits.push([encode(item)]);
  return edits;
}

function compareIdentities(a: unknown, b: unknown): number {
  const [first, second] = [a, b].map((item): Fields => fieldsOf(fieldsOf(item).metadata ?? item));
  const compare = (field: string) => compareText(String(first?.[field] ?? ''), String(second?.[field] ?? ''));
  return compare('namespace') || compare('name');
}

/** Pods and Nodes change often and a little, and none of their fields is ever null. */
function replacement(old: Fields, item: unknown, list: string, encode: (item: unknown) => unknown): Edit[] {
  const fields = fieldsOf(item);
  const changed = Object.keys({ ...old, ...fields }).filter((field) => !isEqual(old[field], fields[field]));
  const isPatched = list === 'nodes' || (list === 'pods' && !changed.includes('shape') && !changed.includes('labels'));
  return isPatched
    ? [Object.fromEntries(changed.map((field) => [field, fields[field] ?? null]))]
    : [-1, [encode(item)]];
}

/** Changes nothing in place. Lists, items and fields that the step leaves alone keep their identity. Throws if it does not fit. */
export function applyStep(lists: Lists, { edits, ...stored }: Step, shared: SharedPodParts): Lists {
  const tables = shared.share(stored, lists.pods as readonly Pod[]);
  const edited = Object.entries(edits).map(([name, script]) => {
    const decode = name === 'pods' ? (row: unknown) => podOf(row as PodRow, tables) : asItIs;
    const items = applyEdits(lists[name] ?? [], script, decode);
    if (!items) throw new Error(`its edits do not fit the list of ${name}`);
    return [name, items];
  });
  return { ...lists, ...Object.fromEntries(edited) };
}

/** Undefined if they do not fit the list. */
export function applyEdits(before: readonly unknown[], edits: readonly Edit[], decode = asItIs): unknown[] | undefined {
  const after: unknown[] = [];
  let from = 0;
  for (const edit of edits) {
    if (typeof edit === 'number') {
      const end = from + Math.abs(edit);
      if (end > before.length) return undefined;
      if (edit > 0) for (let index = from; index < end; index++) after.push(before[index]);
      from = end;
      continue;
    }
    const item = Array.isArray(edit) ? decode(edit[0]) : patched(before[from++], fieldsOf(edit));
    if (item === undefined) return undefined;
    after.push(item);
  }
  return from === before.length ? after : undefined;
}

function patched(old: unknown, patch: Fields): Fields {
  const item = { ...fieldsOf(old) };
  for (const [field, value] of Object.entries(patch)) item[field] = value ?? undefined;
  return item;
}
