/** Removes the nodes that run nothing worth keeping them for. */

import { groupBy } from '../../base/collections.ts';
import { once } from '../../base/memo.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { Node, Pod } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import { isForBuffers } from '../../model/placeholders.ts';
import { coverLost, withoutNodesNamed } from '../billing/coverage.ts';
import { schedulerRefusal, withPlaceholders } from '../consolidation/buffer-room.ts';
import { podDisruptionCost } from '../consolidation/savings.ts';
import { takeTurns } from '../consolidation/turns.ts';
import {
  allowanceOf,
  allows,
  disruptionBudgetBlocker,
  notReadyFirst,
  type PoolAllowance,
} from '../disruption/allowances.ts';
import type { Blocker } from '../disruption/blockers.ts';
import { candidateOf } from '../disruption/candidates.ts';
import { type DisruptionView, type ManagedNode, roomLeft } from '../disruption/disruption-view.ts';
import { validateWithScheduler } from '../disruption/fit.ts';
import type { AvailableNodes, DisruptionMethod, Proposal, Verdict } from '../disruption/method.ts';
import { moveBlockerOf, obstacleToMove } from '../disruption/move-blockers.ts';

/** Simulations times the cluster's nodes, in one round. Later rounds try the nodes that are left. */
const MAX_SIMULATED_NODES = 100_000;

export const emptiness: DisruptionMethod = {
  reason: 'Empty',
  budgetReason: 'Empty',
  decide: decideEmptiness,
  validate: (move, targets, pods, disruptionView) => {
    const arrival = pods.find((pod) => !isFreeToEvict(pod));
    if (!arrival) return validateWithScheduler(move, targets, pods.filter(hasController), disruptionView);
    return { reason: 'NotEmpty', message: `Pod ${podId(arrival)} came to the node after it was found empty.` };
  },
  // That a pod came to an empty node says little about the next try, so the wait does not grow.
  backoff: { firstMs: MINUTE_MS, factor: 1, longestMs: MINUTE_MS },
  waitsForConsolidateAfter: true,
};

/** By its priority or its deletion cost. To Karpenter, a node with only such pods is empty. */
export function isFreeToEvict(pod: Pod): boolean {
  return podDisruptionCost(pod) <= 0;
}

/**
 * The nodes whose pods are all free to evict, and whose pods' successors fit the room that is left, so that they would
 * not be launched again. One that holds room for a buffer is not empty.
 */
export function emptyAmong(nodes: readonly ManagedNode[], disruptionView: DisruptionView): ManagedNode[] {
  const { base, view, cluster, now } = disruptionView;
  const { placeholders, byNode } = disruptionView.heldRoom();
  const idle = nodes.filter(({ node, pods }) => pods.every(isFreeToEvict) && !byNode.has(node.name));
  // kube-scheduler has already refused some nodes' pods the room that there is on paper.
  const doubtful = idle.filter(({ claim, pods }) => pods.some(hasController) && !claim.forRefused);
  const room = once(() => withPlaceholders(roomLeft(base, view), placeholders));
  const fitsElsewhere = ({ node, pods }: ManagedNode): boolean =>
    !schedulerRefusal(room(), [{ node, pods: pods.filter(hasController), nodePool: '', charge: {} }], []);
  const share = Math.ceil(MAX_SIMULATED_NODES / cluster.nodes.length / 2);
  const fitting = new Set(takeTurns(doubtful, share, now).filter(fitsElsewhere));
  return idle.filter((managed) => fitting.has(managed) || !managed.pods.some(hasController));
}

/** Only such a pod has a successor. */
export function hasController({ owner }: Pod): boolean {
  return owner !== undefined;
}

/** As many of one pool's empty nodes as its budget allows. */
function withinBudget(empty: readonly ManagedNode[], allowance: PoolAllowance): ManagedNode[] {
  const taken: Node[] = [];
  return empty.toSorted(notReadyFirst).filter(({ node }) => allows(allowance, [...taken, node]) && taken.push(node));
}

/** A node with pods goes last and alone, as the room that they count on may be on any of the others. */
function goingTogether(empty: readonly ManagedNode[]): ManagedNode[] {
  const bare = empty.filter(({ pods }) => !pods.some(hasController));
  return bare.length > 0 ? bare : empty.slice(0, 1);
}

/** Only a buffer had it launched, and a pod waits for its share of a limit. That pod does not wait for `consolidateAfter`. */
function isInTheWay({ claim, pods }: ManagedNode, { heldRoom }: DisruptionView): boolean {
  return pods.length === 0 && isForBuffers(claim) && heldRoom().seating?.waitingAtLimit.has(claim.nodePool) === true;
}

/** Each node is a move of its own, so that a pod landing on one does not keep the others. */
function decideEmptiness(disruptionView: DisruptionView, { empty }: AvailableNodes): Verdict {
  const blockers = new Map<string, Blocker>();
  const allowed = [...groupBy(empty, (managed) => managed.pool)].flatMap(([pool, managedNodes]) => {
    const allowance = allowanceOf(disruptionView, pool, emptiness.budgetReason);
    const free = managedNodes.filter((managed) => {
      const blockerOf = isInTheWay(managed, disruptionView) ? obstacleToMove : moveBlockerOf;
      const blocker = blockerOf(disruptionView, managed, emptiness);
      blockers.set(managed.node.name, blocker ?? disruptionBudgetBlocker(pool, allowance));
      return !blocker;
    });
    return withinBudget(free, allowance);
  });
  for (const { node } of allowed) blockers.delete(node.name);
  let { coverage } = disruptionView.base;
  const proposals = goingTogether(allowed).map((managed): Proposal => {
    const { name } = managed.node;
    // The node goes even if a commitment pays for it, but that part is no saving.
    const saving = Math.max(0, (candidateOf(managed).price ?? 0) - coverLost(coverage, [name]));
    coverage &&= withoutNodesNamed(coverage, [name]);
    return { reason: emptiness.reason, message: `Node ${name} is empty.`, remove: [managed], newNodes: [], saving };
  });
  return { proposals, blockers };
}
