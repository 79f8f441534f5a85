/** Which nodes are tried together. */

import { groupBy } from '../order.ts';
import type { Candidate } from './model.ts';

/** It leaves room for six new nodes in the move's transaction. */
const MAX_GROUP = 20;
/** Bounds the time that one plan takes, and the pods that one failed launch keeps waiting. */
const MAX_GROUP_PODS = 1500;
/** Below this many nodes, every pair is tried. */
const FEW_NODES = 8;

/** Nodes of one pool and capacity type, in order. Mixing them would let one on-demand node open the spot gate for many. */
export function kindsOf<T extends Candidate>(candidates: readonly T[]): T[][] {
  return [...groupBy(candidates, ({ nodePool, capacityType }) => `${nodePool} ${capacityType}`).values()];
}

/** Runs of nearly equal length, each small enough for one move. */
export function runsOf<T extends Candidate>(candidates: readonly T[], most = MAX_GROUP): T[][] {
  const pods = candidates.reduce((sum, candidate) => sum + candidate.pods.length, 0);
  const count = Math.min(candidates.length, Math.ceil(Math.max(candidates.length / most, pods / MAX_GROUP_PODS)));
  const start = (run: number) => Math.ceil((run * candidates.length) / count);
  return Array.from({ length: count }, (_, run) => candidates.slice(start(run), start(run + 1)));
}

/** Each node alone, then with more and more of those that waste about as much. The most wasteful come first. */
export function groupsOf<T extends Candidate>(candidates: readonly T[]): T[][] {
  const kinds = kindsOf(candidates);
  const merges = [2, 5, MAX_GROUP].flatMap((size) => kinds.flatMap((kind) => runsOf(kind, size)));
  const few = candidates.slice(0, FEW_NODES);
  const pairs = few.flatMap((first, index) => few.slice(index + 1).map((second) => [first, second]));
  const rank = new Map(candidates.map((candidate, index) => [candidate, index]));
  const ranksOf = (group: readonly T[]) => group.map((candidate) => rank.get(candidate) ?? 0);
  const all = [...candidates.map((candidate) => [candidate]), ...merges, ...pairs, few];
  const distinct = new Map(all.filter(({ length }) => length > 0).map((group) => [ranksOf(group).join(), group]));
  return [...distinct.values()].sort((a, b) => Math.min(...ranksOf(a)) - Math.min(...ranksOf(b)));
}
