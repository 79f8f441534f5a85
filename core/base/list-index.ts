/**
 * Groups long lists that differ little from each other, such as the pods of one snapshot and of the next, or of a
 * cluster before and after a planned move. One list is grouped in full. Another that shares most of its objects is
 * compared with that one by identity, and only the groups that differ are made again.
 *
 * The result is always that of grouping the list afresh, so what a warm function has seen before changes no decision.
 */

import { countWhile, isSameList } from './collections.ts';
import { memo } from './memo.ts';

/** A shorter list is quicker to group than to compare. */
const MIN_COMPARED_LENGTH = 256;
/** A list is recognised by any of the objects at this interval in its baseline. */
const SAMPLE_INTERVAL = 64;
/** A baseline is given up once the differences from it add up to this many times its length. */
const MAX_TOTAL_DIFFERENCE = 4;

const NONE: readonly never[] = [];

/** An item's key, or its several keys. With none, it is in no group. */
type KeysOf<T, K> = (item: T) => K | readonly K[] | undefined;

export interface Groups<K, T> {
  /** In the list's order. A group whose members are as they were is usually the same array, so it can key a cache. */
  get(key: K): readonly T[];
  /** In the order of their first items. Only for a grouping that gives an item one key at most. */
  all(): (readonly T[])[];
}

interface Baseline<T> {
  readonly list: readonly T[];
  positions?: ReadonlyMap<T, number>;
  totalDifference: number;
}

/** A list, as its difference from a baseline. */
interface Version<T> {
  readonly baseline: Baseline<T>;
  readonly removed: ReadonlySet<T>;
  /** Each with a fractional position, between those of its neighbours in the baseline. */
  readonly added: ReadonlyMap<T, number>;
}

interface ChangedGroup<T> {
  /** The items that it has lost and gained, and where in the baseline the latter are. */
  readonly difference: readonly (T | number)[];
  readonly members: readonly T[];
}

const versions = new WeakMap<readonly object[], Version<object>>();
const baselinesBySample = new WeakMap<object, Baseline<object>>();

/** Make it once and keep it, as it holds the groups. `keysOf` must read nothing but the item, which must never change. */
export function grouping<T extends object, K extends string | true>(
  keysOf: KeysOf<T, K>,
): (list: readonly T[]) => Groups<K, T> {
  const ofBaselines = new WeakMap<Baseline<T>, { whole: Map<K, T[]>; latest: Map<K, ChangedGroup<T>> }>();
  const ofLists = new WeakMap<readonly T[], Groups<K, T>>();
  const group = (list: readonly T[]): Groups<K, T> => {
    const { baseline, removed, added } = knownVersionOf(list);
    const { whole, latest } = memo(ofBaselines, baseline, () => ({
      whole: groupAll(baseline.list, keysOf),
      latest: new Map(),
    }));
    const [lost, gained] = [groupAll(removed, keysOf), groupAll(added.keys(), keysOf)];
    const positionOf = (item?: T): number => (item && (added.get(item) ?? baseline.positions?.get(item))) ?? 0;
    const changed = new Map<K, readonly T[]>();
    const merge = (key: K): readonly T[] => {
      const [gone = NONE, more = NONE] = [lost.get(key), gained.get(key)];
      // Most groups differ from the baseline just as they did in the last list.
      const difference = [...gone, ...more, ...more.map((item) => Math.floor(positionOf(item)))];
      const known = latest.get(key);
      if (known && isSameList(known.difference, difference)) return known.members;
      const kept = (whole.get(key) ?? NONE).filter((item) => !removed.has(item));
      const members = merged(kept, more, positionOf);
      latest.set(key, { difference, members });
      return members;
    };
    const get = (key: K): readonly T[] =>
      lost.has(key) || gained.has(key) ? memo(changed, key, () => merge(key)) : (whole.get(key) ?? NONE);
    const all = (): (readonly T[])[] => {
      if (lost.size + gained.size === 0) return [...whole.values()];
      const groups = [...whole.keys(), ...[...gained.keys()].filter((key) => !whole.has(key))].map(get);
      return groups
        .filter(({ length }) => length > 0)
        .map((members) => ({ members, position: positionOf(members[0]) }))
        .sort((a, b) => a.position - b.position)
        .map(({ members }) => members);
    };
    return { get, all };
  };
  return (list) => memo(ofLists, list, () => group(list));
}

/** As `grouping`, for the items that pass one test. */
export function selection<T extends object>(test: (item: T) => boolean): (list: readonly T[]) => readonly T[] {
  const groupsOf = grouping((item: T) => test(item) || undefined);
  return (list) => groupsOf(list).get(true);
}

/** Sorts a few items into the list's order, without a pass over the list. Those that it lacks come last. */
export function inListOrder<T extends object>(list: readonly T[], items: Iterable<T>): T[] {
  const { baseline, removed, added } = knownVersionOf(list);
  baseline.positions ??= positionsIn(baseline.list);
  const { positions } = baseline;
  const positionOf = (item: T) => added.get(item) ?? (removed.has(item) ? undefined : positions.get(item));
  return [...items]
    .map((item) => ({ item, position: positionOf(item) ?? Number.MAX_SAFE_INTEGER }))
    .sort((a, b) => a.position - b.position)
    .map(({ item }) => item);
}

function knownVersionOf<T extends object>(list: readonly T[]): Version<T> {
  return memo(versions, list, () => versionOf<object>(list)) as Version<T>;
}

/** Both are in order of position. `more` is usually far shorter. */
function merged<T>(kept: readonly T[], more: readonly T[], positionOf: (item: T) => number): T[] {
  const all: T[] = [];
  let next = 0;
  const keepUntil = (end: number): void => {
    for (; next < end; next++) all.push(kept[next] as T);
  };
  for (const item of more) {
    const position = positionOf(item);
    keepUntil(countWhile(kept, (other) => positionOf(other) < position));
    all.push(item);
  }
  keepUntil(kept.length);
  return all;
}

function groupAll<T, K>(items: Iterable<T>, keysOf: KeysOf<T, K>): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  const add = (key: K, item: T): void => {
    const members = groups.get(key);
    if (!members) groups.set(key, [item]);
    else if (members.at(-1) !== item) members.push(item);
  };
  for (const item of items) {
    const keys = keysOf(item);
    if (Array.isArray(keys)) for (const key of keys) add(key, item);
    else if (keys !== undefined) add(keys as K, item);
  }
  return groups;
}

function versionOf<T extends object>(list: readonly T[]): Version<T> {
  if (list.length < MIN_COMPARED_LENGTH) return asBaseline(list);
  const sample = list.find((item) => baselinesBySample.has(item));
  const known = sample && (baselinesBySample.get(sample) as Baseline<T>);
  if (known) {
    const version = compare(list, known);
    const difference = version.removed.size + version.added.size;
    known.totalDifference += difference;
    if (difference < list.length / 2 && known.totalDifference < MAX_TOTAL_DIFFERENCE * list.length) return version;
    // Or any long-lived sample would keep the old list, and all its groups, from being collected.
    for (const item of samplesOf(known.list)) baselinesBySample.delete(item);
  }
  const version = asBaseline(list);
  for (const item of samplesOf(list)) baselinesBySample.set(item, version.baseline);
  return version;
}

function asBaseline<T>(list: readonly T[]): Version<T> {
  return { baseline: { list, totalDifference: 0 }, removed: new Set(), added: new Map() };
}

function samplesOf<T>(list: readonly T[]): T[] {
  return list.filter((_, position) => position % SAMPLE_INTERVAL === 0);
}

/** An item that has changed places counts as removed and added. */
function compare<T>(list: readonly T[], baseline: Baseline<T>): Version<T> {
  const old = baseline.list;
  baseline.positions ??= positionsIn(old);
  const { positions } = baseline;
  const removed = new Set<T>();
  const added = new Map<T, number>();
  let next = 0;
  for (let index = 0; index < list.length; index++) {
    const item = list[index] as T;
    // Unlike `===`, this does not fetch each object from memory to see what type it is.
    const position = Object.is(item, old[next]) ? next : (positions.get(item) ?? -1);
    if (position < next) {
      added.set(item, next - 1 + (index + 1) / (list.length + 1));
      continue;
    }
    for (; next < position; next++) removed.add(old[next] as T);
    next++;
  }
  for (const item of old.slice(next)) removed.add(item);
  return { baseline, removed, added };
}

function positionsIn<T>(list: readonly T[]): Map<T, number> {
  const positions = new Map<T, number>();
  for (const [position, item] of list.entries()) positions.set(item, position);
  return positions;
}
