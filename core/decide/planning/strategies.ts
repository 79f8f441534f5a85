/** Pods placed early can shut out later ones. These are the other orders to try, given who was shut out. */

import { type Demand, offersFor } from '../scheduling/demands.ts';
import type { Manner } from '../scheduling/first-fit.ts';
import { suits } from '../scheduling/host-fit.ts';
import type { OfferSet } from '../scheduling/offer-sets.ts';
import { loosestDemand, type PlanState } from '../scheduling/plan-state.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import { fits } from '../scheduling/vectors.ts';

export interface Strategy {
  /** These go before the others of their priority. */
  readonly first: ReadonlySet<PodClass>;
  readonly manners: ReadonlyMap<PodClass, Manner>;
}

export function strategiesAfter(state: PlanState): Strategy[] {
  const stuck = [...state.waiting]
    .flatMap(([podClass, pods]) => (pods.length > 0 ? (loosestDemand(state, podClass) ?? []) : []))
    .filter((demand) => hasHope(state, demand));
  if (stuck.length === 0 || state.demands.size === 1) return [];
  const first = new Set(stuck.map(({ podClass }) => podClass));
  const manners = new Map(stuck.flatMap((demand) => mannersForSought(state, demand)));
  return [{ first, manners: new Map() }, ...(manners.size > 0 ? [{ first, manners }] : [])];
}

/** Whether the first board leaves out fewer pods, at the highest priority where the two differ. */
export function isBetter(state: PlanState, other: PlanState): boolean {
  const gains = new Map<number, number>();
  for (const [podClass, pods] of state.waiting) {
    const { priority } = podClass.shape;
    gains.set(priority, (gains.get(priority) ?? 0) + (other.waiting.get(podClass)?.length ?? 0) - pods.length);
  }
  const [highest] = [...gains].filter(([, gain]) => gain !== 0).sort(([a], [b]) => b - a);
  return highest !== undefined && highest[1] > 0;
}

/** Whether some node could have held the pod, had other pods not come first. */
function hasHope(state: PlanState, demand: Demand): boolean {
  const taken = new Set(state.placements.map(({ target }) => target));
  return (
    !offersHoldingPod(state, demand).empty ||
    state.hosts.some((host) => (taken.has(host.name) || fits(demand.podClass.size, host.room)) && suits(demand, host))
  );
}

function offersHoldingPod({ offerIndex, input }: PlanState, demand: Demand): OfferSet {
  const offers = offersFor(demand, offerIndex, input.cluster).flatMap((group) => group.offers);
  return offerIndex.setOf(offers.filter(({ room }) => fits(demand.podClass.size, room)));
}

/** The pods that a stuck pod's affinity selects are steered to where it could follow them. */
function mannersForSought(state: PlanState, demand: Demand): [PodClass, Manner][] {
  const reachable = offersHoldingPod(state, demand);
  let favoured = demand.rules.hostAffinities.length > 0 ? reachable : state.offerIndex.all;
  for (const { tally } of demand.rules.domainRules.filter(({ kind }) => kind === 'affinity')) {
    for (const domain of tally.split.setByDomain.values())
      if (!domain.overlaps(reachable)) favoured = favoured.without(domain);
  }
  const selectors = [...demand.rules.sought.values()];
  const sought = [...state.demands.keys()].filter(
    (it) => it !== demand.podClass && selectors.some(({ selects }) => selects(it)),
  );
  return sought.map((podClass) => [podClass, { favoured }]);
}
