/** Round-robin orders. */

import { groupBy } from '../../base/collections.ts';

/** The first of each list, then the second of each, and so on. */
export function interleaved<T>(lists: Iterable<readonly T[]>): T[] {
  return [...lists]
    .flatMap((list) => list.map((item, turn) => ({ item, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ item }) => item);
}

/** Pools take turns, so that a large pool does not keep a small one waiting. */
export function poolsInTurn<T>(items: readonly T[], poolOf: (item: T) => string | undefined): T[] {
  return interleaved(groupBy(items, poolOf).values());
}
