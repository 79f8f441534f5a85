/** The provisioning decision: facts in, claims to create out. It reads nothing else, so it can be replayed. */

import type { Pod } from '../cluster/model.ts';
import { countOf } from '../count.ts';
import type { Plan, PlanInput, PlannedNode } from '../scheduling/model.ts';
import type { FailedLaunch } from '../state/failed-launch.ts';
import { type Answer, answer, answerRefusal, withReasons } from './answers.ts';
import { planInputFor, podsToPlace } from './demand.ts';
import { type Doubts, weighDoubts } from './doubts.ts';
import type { Facts } from './facts.ts';
import { type FleetView, viewFleet } from './fleet-view.ts';
import { newFailures } from './launch-outcomes.ts';
import type { ClaimRequest } from './new-claim.ts';
import { heedFailures } from './retries.ts';
import { NO_PLAN } from './sound-plan.ts';
import { steeringFor } from './steering.ts';

export interface Provisioning {
  readonly podCount: number;
  readonly plan: Plan;
  /** Most pressing first. */
  readonly requests: readonly ClaimRequest[];
  readonly doubts: Doubts;
  /** The failed launches to keep on record. */
  readonly failures: readonly FailedLaunch[];
  /** What was wrong with the first plan. This one then leaves out the pods or the pool that it was wrong about. */
  readonly faults: readonly string[];
}

export function decideProvisioning(stored: Facts, storedView: FleetView, doubtsBefore: Doubts): Provisioning {
  const pods = podsToPlace(stored, storedView);
  if (pods.length === 0) {
    return { podCount: 0, plan: NO_PLAN, requests: [], doubts: {}, failures: storedView.failures, faults: [] };
  }
  const { facts, view, first } = withNewFailures(stored, storedView, pods);
  const { doubts, refusal, spent } = weighDoubts(first.plan, first.input, doubtsBefore, facts, view);
  const withRefusal = (usual: Answer): Answer => (refusal ? answerRefusal(usual, refusal) : usual);
  const { input, plan, faults } = heedFailures(withRefusal(first), (asked) => withRefusal(answer(asked)), {
    facts,
    view,
    input: first.input,
    extra: refusal?.zones ?? [],
  });

  // A move has arranged its own capacity, and is called off if that no longer suffices.
  const claimOf = (pod: Pod) => view.claimOf.get(pod.nodeName ?? '');
  const wanted = plan.newNodes.filter((node) => node.pods.some((pod) => !claimOf(pod)?.move || claimOf(pod)?.deletion));
  const isContested = wanted.length + input.inFlight.length > 1;
  const steer = (node: PlannedNode) =>
    facts.settings.steering ? steeringFor(node, input.cluster, isContested) : undefined;
  const requests = wanted
    .map((node) => requestFor(node, input, view, steer(node)))
    .sort((a, b) => Number(b.urgent) - Number(a.urgent) || topPriority(b.node) - topPriority(a.node));
  const told = withReasons(plan, spent);
  return { podCount: pods.length, plan: told, requests, doubts, failures: view.failures, faults };
}

/** The plan shows which launches have failed, and what they teach about node sizes may change it. */
function withNewFailures(
  facts: Facts,
  view: FleetView,
  pods: readonly Pod[],
): { readonly facts: Facts; readonly view: FleetView; readonly first: Answer } {
  const first = answer(planInputFor(facts, view, pods));
  const found = newFailures(facts, view, pods, first.plan);
  if (found.length === 0) return { facts, view, first };
  const known = { ...facts, memory: { ...facts.memory, failedLaunches: [...facts.memory.failedLaunches, ...found] } };
  const next = viewFleet(known);
  const hasTaught = found.some(({ overhead }) => overhead);
  return { facts: known, view: next, first: hasTaught ? answer(planInputFor(known, next, pods)) : first };
}

function requestFor(
  node: PlannedNode,
  input: PlanInput,
  { claimOf }: FleetView,
  steering: ClaimRequest['steering'],
): ClaimRequest {
  const replaced = [...new Set(node.pods.flatMap(({ nodeName = '' }) => claimOf.get(nodeName) ?? []))];
  const pending = node.pods.filter(({ nodeName }) => nodeName === undefined).length;
  const names = replaced.map(({ name }) => name);
  const needs = [
    ...(pending > 0 ? [countOf(pending, 'pending pod')] : []),
    ...(names.length > 0 ? [`${countOf(node.pods.length - pending, 'pod')} leaving ${names.join(', ')}`] : []),
  ];
  const forRefused = input.closed !== undefined;
  const lack = forRefused ? 'kube-scheduler has not used the room that exists' : 'No node has room';
  return {
    node,
    cause: {
      reason: pending > 0 ? 'PendingPods' : 'Replacement',
      message: `${lack} for ${needs.join(' and ')}.`,
    },
    replaces: names,
    forRefused,
    urgent: replaced.some(({ deletion }) => deletion?.forced),
    steering,
  };
}

function topPriority({ pods }: PlannedNode): number {
  return Math.max(...pods.map(({ shape }) => shape.priority));
}
