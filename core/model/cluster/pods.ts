/** Questions about one pod: whether it needs a node, moves with a drain or is protected. */

import { TAINT } from '../../apis/kubernetes/names.ts';
import { matchesSelector } from '../../apis/kubernetes/selectors.ts';
import { tolerates } from '../../apis/kubernetes/taints.ts';
import { parseDuration } from '../../base/time.ts';
import type { DisruptionBudget, Pod } from './model.ts';

export function podId(pod: Pick<Pod, 'namespace' | 'name'>): string {
  return `${pod.namespace}/${pod.name}`;
}

/** A DaemonSet pod or a static pod: it comes and goes with its node. */
export function belongsToNode(pod: Pod): boolean {
  return pod.owner?.kind === 'DaemonSet' || pod.owner?.kind === 'Node';
}

export function isActive(pod: Pod): boolean {
  return !pod.finished && pod.deletedAt === undefined;
}

/** kube-scheduler found no node for it, and is not making room for it by preemption. */
export function isProvisionable(pod: Pod): boolean {
  return pod.unschedulable && !pod.nodeName && !pod.nominatedNodeName && isActive(pod) && !belongsToNode(pod);
}

/**
 * It needs another node if its own goes. So does a terminating StatefulSet pod, which is replaced only once it has
 * gone.
 */
export function isMovable(pod: Pod): boolean {
  return !belongsToNode(pod) && !pod.finished && (pod.deletedAt === undefined || pod.owner?.kind === 'StatefulSet');
}

/** A drain passes over static pods, and over those that tolerate its taint and so would only come back. */
export function isEvictedByDrain({ owner, shape }: Pod): boolean {
  return owner?.kind !== 'Node' && !tolerates(shape.tolerations, TAINT.disrupted);
}

/** When its `do-not-disrupt` annotation stops protecting it: Infinity for never, -Infinity if it has no effect. */
export function protectedUntil({ doNotDisrupt = '', startedAt }: Pod): number {
  if (doNotDisrupt === 'true') return Number.POSITIVE_INFINITY;
  const lengthMs = parseDuration(doNotDisrupt) ?? 0;
  return lengthMs > 0 ? (startedAt ?? Number.POSITIVE_INFINITY) + lengthMs : Number.NEGATIVE_INFINITY;
}

export function budgetsCovering(pod: Pod, budgets: readonly DisruptionBudget[]): DisruptionBudget[] {
  return budgets.filter(
    ({ namespace, selector }) => namespace === pod.namespace && matchesSelector(selector, pod.labels),
  );
}
