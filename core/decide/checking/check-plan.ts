/**
 * A second opinion on every plan, by kube-scheduler's rules. It shares no placement code with the planner, so that a
 * mistake in one is not repeated in the other. What was already wrong in the cluster is never held against a plan.
 */

import { podId } from '../../model/cluster/pods.ts';
import type { Plan, PlanInput } from '../../model/plan.ts';
import { checkAffinity, checkAntiAffinity } from './affinity.ts';
import { checkFit } from './fit.ts';
import { existingHosts } from './hosts.ts';
import { checkLimits, checkReservations } from './limits.ts';
import { newHosts } from './new-hosts.ts';
import { PodIndex } from './pod-index.ts';
import { checkSpread } from './spread.ts';
import { Storage } from './storage.ts';

/** Says what is wrong with a plan. A valid plan has no faults. */
export function checkPlan(input: PlanInput, plan: Plan): string[] {
  const faults = [...checkEachPodOnce(input, plan)];
  const created = newHosts(input, plan, faults);
  const hosts = [...existingHosts(input, plan, faults), ...created];
  const storage = new Storage(input.cluster, input.pools);
  const podIndex = new PodIndex(input.cluster, hosts);
  return [
    ...faults,
    ...checkFit(hosts, storage),
    ...checkLimits(input, created),
    ...checkReservations(created),
    ...checkSpread(podIndex),
    ...checkAntiAffinity(podIndex),
    ...checkAffinity(podIndex),
  ];
}

function* checkEachPodOnce(input: PlanInput, { newNodes, placements, unplaced }: Plan): Generator<string> {
  const seen = new Map(input.pods.map((pod) => [podId(pod), false]));
  for (const pod of [...newNodes.flatMap(({ pods }) => pods), ...[...placements, ...unplaced].map(({ pod }) => pod)]) {
    const id = podId(pod);
    if (!seen.has(id)) yield `${id} is in the plan but was not asked for`;
    else if (seen.get(id)) yield `${id} is in the plan twice`;
    seen.set(id, true);
  }
  for (const [id, found] of seen) if (!found) yield `${id} is missing from the plan`;
}
