/** What the Eviction API would answer for a pod, by the same steps in the same order as the API server. */

import type { DisruptionBudget, Pod } from './model.ts';
import { budgetsCovering, isActive } from './pods.ts';

type EvictionVerdict =
  /** It goes, and no PodDisruptionBudget is charged. */
  | { readonly kind: 'free' }
  /** It goes, and uses one of the budget's allowed disruptions. */
  | { readonly kind: 'charged'; readonly budget: DisruptionBudget }
  /** If `lasting`, the budget would refuse even with every one of its pods healthy, so waiting does not help. */
  | { readonly kind: 'refused'; readonly budget: DisruptionBudget; readonly lasting: boolean }
  /** The API refuses a pod that several budgets select, whatever they allow. */
  | { readonly kind: 'several'; readonly budgets: readonly DisruptionBudget[] };

const FREE: EvictionVerdict = { kind: 'free' };

export function evictionVerdict(pod: Pod, allBudgets: readonly DisruptionBudget[]): EvictionVerdict {
  if (!isActive(pod) || pod.starting) return FREE;
  const budgets = budgetsCovering(pod, allBudgets);
  const [budget] = budgets;
  if (!budget) return FREE;
  if (budgets.length > 1) return { kind: 'several', budgets };
  if (!pod.ready && letsUnhealthyPodsGo(budget)) return FREE;
  if (budget.disruptionsAllowed > 0) return { kind: 'charged', budget };
  return { kind: 'refused', budget, lasting: needsEveryPod(budget) };
}

/** Under the default policy, `IfHealthyBudget`, that takes a budget that wants some healthy pods and has them. */
function letsUnhealthyPodsGo({
  alwaysAllowUnhealthy,
  currentHealthy = 0,
  desiredHealthy = 0,
}: DisruptionBudget): boolean {
  return alwaysAllowUnhealthy || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
}

function needsEveryPod({ maxUnavailable, minAvailable, desiredHealthy = 0, expectedPods }: DisruptionBudget): boolean {
  if (maxUnavailable === 0 || maxUnavailable === '0' || maxUnavailable === '0%' || minAvailable === '100%') return true;
  return expectedPods !== undefined && desiredHealthy > 0 && desiredHealthy >= expectedPods;
}
