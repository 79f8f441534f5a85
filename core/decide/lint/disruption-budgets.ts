/** PodDisruptionBudgets that refuse an eviction even when every pod is healthy. */

import { matchesSelector } from '../../apis/kubernetes/selectors.ts';
import { groupBy } from '../../base/collections.ts';
import type { DisruptionBudget } from '../../model/cluster/model.ts';
import { type Finding, type LintInput, nameOf, type Subject, type Workload } from './model.ts';

const OUTCOME = 'Their nodes are never consolidated, and a drain waits for them until it is forced.';

export function pdbFindings({ disruptionBudgets, workloads, hasAllPods }: LintInput): Finding[] {
  // A drain evicts no DaemonSet pod.
  const evicted = workloads.filter(({ pod }) => pod.owner?.kind !== 'DaemonSet');
  const byNamespace = groupBy(evicted, ({ pod }) => pod.namespace);
  const firstToCover = new Map<Workload, DisruptionBudget>();
  return disruptionBudgets.flatMap((budget) => {
    const covered = (byNamespace.get(budget.namespace) ?? []).filter(({ pod }) =>
      matchesSelector(budget.selector, pod.labels),
    );
    if (!budget.selector || (hasAllPods && covered.length === 0)) return [];
    const findings = [...neverAllows(budget, covered), ...overlaps(budget, covered, firstToCover)];
    for (const workload of covered) if (!firstToCover.has(workload)) firstToCover.set(workload, budget);
    return findings;
  });
}

function subjectOf({ namespace, name, annotations }: DisruptionBudget): Subject {
  return { kind: 'PodDisruptionBudget', metadata: { namespace, name, annotations } };
}

function neverAllows(budget: DisruptionBudget, covered: readonly Workload[]): Finding[] {
  const { minAvailable, maxUnavailable } = budget;
  const found = (field: string, what: string, fix: string): Finding[] => [
    { rule: 'pdb-never-allows', subject: subjectOf(budget), path: ['spec', field], message: `${what} ${OUTCOME}`, fix },
  ];
  if (maxUnavailable !== undefined) {
    const what = `maxUnavailable: ${maxUnavailable} lets no healthy pod be evicted.`;
    return Number.parseInt(String(maxUnavailable), 10) === 0 ? found('maxUnavailable', what, 'allow at least 1.') : [];
  }
  const fix = 'use maxUnavailable: 1 instead';
  if (minAvailable === '100%')
    return found('minAvailable', 'minAvailable: 100% lets no healthy pod be evicted.', `${fix}.`);
  // One workload of unknown size makes the sum NaN, and nothing is then reported.
  const count = covered.reduce((sum, { replicas = Number.NaN }) => sum + replicas, 0);
  // Kubernetes rounds a percentage up.
  const needed =
    typeof minAvailable === 'string'
      ? Math.ceil((Number.parseInt(minAvailable, 10) * count) / 100)
      : (minAvailable ?? 0);
  if (!(count > 0 && needed >= count)) return [];
  const what = `minAvailable: ${minAvailable} of ${count} lets none of the selected pods be evicted.`;
  return found('minAvailable', what, `add a replica, or ${fix}.`);
}

function overlaps(
  budget: DisruptionBudget,
  covered: readonly Workload[],
  firstToCover: ReadonlyMap<Workload, DisruptionBudget>,
): Finding[] {
  const shared = covered.find((workload) => firstToCover.has(workload));
  if (!shared) return [];
  return [
    {
      rule: 'pdb-overlap',
      subject: subjectOf(budget),
      path: ['spec', 'selector'],
      message: `This and "${firstToCover.get(shared)?.name}" both select ${nameOf(shared.subject)}, and Kubernetes evicts no pods that have two budgets. ${OUTCOME}`,
      fix: 'narrow one of the selectors, or remove one budget.',
    },
  ];
}
