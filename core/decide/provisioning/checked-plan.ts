/**
 * Plans, and has the independent checker verify the result. Nothing is launched from a plan that fails. A failure is a
 * bug in tenon, but one odd pod or pool may set it off on every pass, so the pass is planned again without the culprit
 * and the rest of the cluster carries on.
 */

import { compareText, groupBy } from '../../base/collections.ts';
import type { Pod } from '../../model/cluster/model.ts';
import type { Plan, PlanInput } from '../../model/plan.ts';
import { checkPlan } from '../checking/check-plan.ts';
import { planNodes } from '../planning/plan-nodes.ts';

/**
 * The most plans to try in search of the culprit: enough to find two workloads among thousands. Pods that are not
 * cleared by then are set aside too.
 */
const MAX_TRIALS = 48;

export const NO_PLAN: Plan = { newNodes: [], placements: [], unplaced: [] };

type Check = (input: PlanInput, plan: Plan) => readonly string[];

export interface CheckedPlan {
  /** It has passed the check. Pods that were set aside are among its unplaced. */
  readonly plan: Plan;
  /** What was wrong with the first plan, if this is not it. */
  readonly faults: readonly string[];
}

/** An input, with a plan for it that passed the check. */
interface Trial {
  readonly input: PlanInput;
  readonly plan: Plan;
}

export function planAndCheck(input: PlanInput, check: Check = checkPlan): CheckedPlan {
  const { plan, faults } = attempt(input, check);
  if (plan) return { plan, faults };

  const reason = `Planning for it failed, which is a fault in tenon, so it is set aside. Please report this: ${faults[0]}`;
  const best = bestTrial({ ...input, options: { ...input.options, effort: 0 }, onProgress: undefined }, check);
  const kept = attempt({ ...best.input, options: input.options }, check).plan ?? best.plan;
  const asked = new Set(best.input.pods);
  const setAside = input.pods.filter((pod) => !asked.has(pod)).map((pod) => ({ pod, reason }));
  return { plan: { ...kept, unplaced: [...kept.unplaced, ...setAside] }, faults };
}

function attempt(input: PlanInput, check: Check): { readonly plan?: Plan; readonly faults: readonly string[] } {
  try {
    const plan = planNodes(input);
    const faults = check(input, plan);
    return faults.length === 0 ? { plan, faults } : { faults };
  } catch (error) {
    return { faults: [String(error)] };
  }
}

/**
 * Leaves out the faulty pods or one pool, whichever places more pods. On a tie the pools all stay, so their weights
 * hold.
 */
function bestTrial(input: PlanInput, check: Check): Trial {
  let best = withoutFaultyPods(input, check);
  if (best.input.pods.length === input.pods.length) return best;
  for (const pool of input.pools) {
    const cause = 'planning with it failed, which is a fault in tenon, so it is set aside';
    const narrowed = {
      ...input,
      pools: input.pools.filter((other) => other !== pool),
      unusablePools: [...input.unusablePools, { name: pool.manifest.metadata.name, cause }],
    };
    const { plan } = attempt(narrowed, check);
    if (plan && placedCount({ input: narrowed, plan }) > placedCount(best)) best = { input: narrowed, plan };
  }
  return best;
}

function placedCount({ input, plan }: Trial): number {
  return input.pods.length - plan.unplaced.length;
}

/**
 * Bisects: adds workloads to an empty plan in batches, and halves any batch that makes it fail. Larger batches go
 * first.
 */
function withoutFaultyPods(input: PlanInput, check: Check): Trial {
  let sound: Trial = { input: { ...input, pods: [] }, plan: NO_PLAN };
  const batches = [workloadsOf(input.pods)];
  for (let trial = 0; trial < MAX_TRIALS; trial++) {
    const batch = batches.shift();
    if (!batch) break;
    const widened = { ...input, pods: [...sound.input.pods, ...batch.flat()] };
    const { plan } = attempt(widened, check);
    const half = Math.ceil(batch.length / 2);
    if (plan) sound = { input: widened, plan };
    else if (batch.length > 1) batches.push(batch.slice(0, half), batch.slice(half));
  }
  return sound;
}

function workloadsOf(pods: readonly Pod[]): Pod[][] {
  const keyOf = ({ namespace, owner, shape, volumeClaims }: Pod) =>
    [namespace, owner?.name, shape.id, ...volumeClaims].join(' ');
  return [...groupBy(pods, keyOf)].sort(([a], [b]) => compareText(a, b)).map(([, members]) => members);
}
