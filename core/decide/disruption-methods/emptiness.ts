/** Removes the nodes that run nothing worth keeping them for. */

import { groupBy } from '../../base/collections.ts';
import type { Node } from '../../model/cluster/model.ts';
import {
  allowanceOf,
  allows,
  disruptionBudgetBlocker,
  notReadyFirst,
  type PoolAllowance,
} from '../disruption/allowances.ts';
import type { Blocker } from '../disruption/blockers.ts';
import type { DisruptionView, ManagedNode } from '../disruption/disruption-view.ts';
import { hasController, type Occupied } from '../disruption/empty.ts';
import type { Proposal, Verdict } from '../disruption/method.ts';
import { moveBlockerOf } from '../disruption/move-blockers.ts';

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
export function decideEmptiness(disruptionView: DisruptionView, empty: readonly ManagedNode[]): Verdict {
  const blockers = new Map<string, Blocker>();
  const allowed = [...groupBy(empty, (managed) => managed.pool)].flatMap(([pool, managedNodes]) => {
    const allowance = allowanceOf(disruptionView, pool, 'Empty');
    const free = managedNodes.filter((managed) => {
      const blocker = moveBlockerOf(disruptionView, managed, 'Empty');
      blockers.set(managed.node.name, blocker ?? disruptionBudgetBlocker(pool, allowance));
      return !blocker;
    });
    return withinBudget(free, allowance);
  });
  for (const { node } of allowed) blockers.delete(node.name);
  const proposals = goingTogether(allowed).map(
    (managed): Proposal => ({
      reason: 'Empty',
      message: `Node ${managed.node.name} is empty.`,
      remove: [managed],
      newNodes: [],
    }),
  );
  return { proposals, blockers };
}
