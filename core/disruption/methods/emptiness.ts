/** Removes the nodes that run nothing worth keeping them for. */

import type { Node, Pod } from '../../cluster/model.ts';
import { replayRemoval } from '../../consolidation/replay.ts';
import { disruptionCost } from '../../consolidation/worth.ts';
import { groupBy } from '../../order.ts';
import type { PlanInput } from '../../scheduling/model.ts';
import { allowanceOf, allows, budgetHold, notReadyFirst, type PoolAllowance } from '../allowances.ts';
import type { Blocker } from '../blockers.ts';
import { holdOf } from '../holds.ts';
import type { Member, Survey } from '../survey.ts';
import type { Proposal, Verdict } from './model.ts';

/** A node and its movable pods. */
type Occupied = Pick<Member, 'node' | 'pods'>;

/** By its priority or its deletion cost. To Karpenter, a node with only such pods is empty. */
export function isFreeToEvict(pod: Pod): boolean {
  return disruptionCost([pod]) <= 1;
}

/** Its pods are all free to evict, and their successors fit the room that is left, so it would not be launched again. */
export function isEmpty({ node, pods }: Occupied, roomLeft: () => PlanInput): boolean {
  if (!pods.every(isFreeToEvict)) return false;
  const returning = pods.filter(hasController);
  if (returning.length === 0) return true;
  return !replayRemoval(roomLeft(), [{ node, pods: returning, nodePool: '', charge: {} }], []).refusal;
}

/** Only such a pod has a successor. */
export function hasController({ owner }: Pod): boolean {
  return owner !== undefined;
}

/** As many of one pool's empty nodes as its budget allows. */
export function withinBudget<T extends Occupied>(empty: readonly T[], allowance: PoolAllowance): T[] {
  const taken: Node[] = [];
  return empty.toSorted(notReadyFirst).filter(({ node }) => allows(allowance, [...taken, node]) && taken.push(node));
}

/** A node with pods goes last and alone, as the room that they count on may be on any of the others. */
export function goingTogether<T extends Occupied>(empty: readonly T[]): T[] {
  const bare = empty.filter(({ pods }) => !pods.some(hasController));
  return bare.length > 0 ? bare : empty.slice(0, 1);
}

/** Each node is a move of its own, so that a pod landing on one does not keep the others. */
export function decideEmptiness(survey: Survey, empty: readonly Member[]): Verdict {
  const holds = new Map<string, Blocker>();
  const allowed = [...groupBy(empty, (member) => member.pool)].flatMap(([pool, members]) => {
    const allowance = allowanceOf(survey, pool, 'Empty');
    const free = members.filter((member) => {
      const hold = holdOf(survey, member, 'Empty');
      holds.set(member.node.name, hold ?? budgetHold(pool, allowance));
      return !hold;
    });
    return withinBudget(free, allowance);
  });
  for (const { node } of allowed) holds.delete(node.name);
  const proposals = goingTogether(allowed).map(
    (member): Proposal => ({
      reason: 'Empty',
      message: `Node ${member.node.name} is empty.`,
      remove: [member],
      newNodes: [],
    }),
  );
  return { proposals, holds };
}
