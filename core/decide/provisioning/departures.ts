/** When the pods of a draining node will really leave it. A node that is launched for them sooner stands idle. */

import { memo } from '../../base/memo.ts';
import { MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import { evictionVerdict } from '../../model/cluster/eviction.ts';
import type { Cluster, DisruptionBudget, Pod } from '../../model/cluster/model.ts';
import { budgetsCovering, isActive, isEvictedByDrain, isMovable, protectedUntil } from '../../model/cluster/pods.ts';

/** A node is launched this long before its pod is forced off, which is enough for a slow one or a second try. */
const LAUNCH_AHEAD_MS = 10 * MINUTE_MS;
/** A PDB that still waits for a pod this old is not about to allow an eviction. */
const POD_START_MS = 10 * MINUTE_MS;

const changeTimes = new WeakMap<Cluster, Map<DisruptionBudget, number>>();

/** Whether a pod that leaves its node at this time needs its next one launched now. */
export function isImminent(time: number, now: number): boolean {
  return time <= now + LAUNCH_AHEAD_MS;
}

/** When a drain with this deadline deletes the pod despite PDBs and annotations, so that it has its grace period. */
export function forcedOffTime({ shape }: Pod, deadline = Number.POSITIVE_INFINITY): number {
  return deadline - shape.terminationGracePeriodSeconds * SECOND_MS;
}

/** Of all the pods on one node, the movable ones that a drain with this deadline leaves there for a good while yet. */
export function blockedPods(onNode: readonly Pod[], cluster: Cluster, now: number, deadline?: number): Pod[] {
  const hasTime = (pod: Pod): boolean => isActive(pod) && !isImminent(forcedOffTime(pod, deadline), now);
  const isProtected = (pod: Pod): boolean =>
    isEvictedByDrain(pod) && (!isImminent(protectedUntil(pod), now) || isHeldByBudget(pod, cluster, now));
  const waiting = onNode.filter(hasTime);
  const protectedPods = new Set(waiting.filter(isProtected));
  const stalledTurn = Math.min(...[...protectedPods].map(turnOf));
  return waiting.filter((pod) => isMovable(pod) && (protectedPods.has(pod) || turnOf(pod) > stalledTurn));
}

/** A drain takes ordinary pods, then DaemonSet pods, then the critical ones of each. The rest go with the node. */
function turnOf(pod: Pod): number {
  if (!isEvictedByDrain(pod)) return 4;
  return (pod.shape.priorityClassName?.startsWith('system-') ? 2 : 0) + (pod.owner?.kind === 'DaemonSet' ? 1 : 0);
}

/** A PDB that is spent only while an evicted pod is being replaced holds nothing for long. */
function isHeldByBudget(pod: Pod, cluster: Cluster, now: number): boolean {
  const verdict = evictionVerdict(pod, cluster.disruptionBudgets);
  if (verdict.kind !== 'refused') return verdict.kind === 'several';
  return verdict.lasting || now - lastChangeUnder(verdict.budget, cluster) > POD_START_MS;
}

/** When one of its pods was last created or deleted. */
function lastChangeUnder(budget: DisruptionBudget, cluster: Cluster): number {
  const known = memo(changeTimes, cluster, () => new Map<DisruptionBudget, number>());
  return memo(known, budget, () =>
    cluster.pods
      .filter((pod) => budgetsCovering(pod, [budget]).length > 0)
      .reduce((latest, { createdAt, deletedAt = 0 }) => Math.max(latest, createdAt, deletedAt), 0),
  );
}
