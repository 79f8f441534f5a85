/** A quick estimate of what each node wastes. It only orders the search: every node is still tried. */

import { compareText } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { Pod } from '../../model/cluster/model.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import type { PlanInput } from '../../model/plan.ts';
import { indexOf } from '../scheduling/cluster-index.ts';
import { totalRequests } from '../scheduling/daemons.ts';
import { offerIndexOf } from '../scheduling/offer-index-cache.ts';
import type { OfferIndex, OfferSet } from '../scheduling/offer-sets.ts';
import type { Offer } from '../scheduling/offers.ts';
import { classify } from '../scheduling/pod-classes.ts';
import { constraintsOf, offersFor } from '../scheduling/pod-constraints.ts';
import { toVector, type Vector } from '../scheduling/vectors.ts';
import type { ConsolidationSettings } from './model.ts';
import { disruptionCost, type PricedCandidate, requiredSaving } from './savings.ts';

/** A running node reports more memory than is assumed of its like, which must not make it look the better buy. */
const ASSUMED_MEMORY_SHARE = 0.925;

export interface WasteEstimate {
  readonly candidate: PricedCandidate;
  /** Dollars an hour, over what its pods would cost on perfectly filled nodes. */
  readonly waste: number;
  /** It would be worth replacing even if it were full, so pods that were moved to it would be moved again. */
  readonly isOverpriced: boolean;
}

/** Most waste for the least disruption first. */
export function estimateWaste(
  base: PlanInput,
  candidates: readonly PricedCandidate[],
  settings: ConsolidationSettings,
): WasteEstimate[] {
  const { offerIndex, offersByPod } = firstChoices({ ...base, pods: candidates.flatMap(({ pods }) => pods) });
  const capacities = new Map<InstanceType, Vector>();
  const estimates = candidates.map((candidate) => {
    const { node, pods, price, capacityType } = candidate;
    const offers = pods.reduce((all, pod) => all.and(offersByPod.get(pod) ?? all), offerIndex.all);
    const requests = totalRequests(pods);
    const least = fairPrice(toVector(requests, offerIndex.resources), offers, ({ room }) => room);
    const whole = { cpu: node.capacity.cpu ?? 0, memory: ASSUMED_MEMORY_SHARE * (node.capacity.memory ?? 0) };
    const wholeNode = toVector({ ...requests, ...whole }, offerIndex.resources);
    const likeForLike = fairPrice(wholeNode, offers, ({ type }) =>
      memo(capacities, type, () => toVector(type.capacity, offerIndex.resources)),
    );
    const isReplaceable = capacityType !== 'spot' || settings.featureGates.SpotToSpotConsolidation;
    const isOverpriced = isReplaceable && price - likeForLike > requiredSaving([candidate], settings);
    return { candidate, waste: Math.max(0, price - least), isOverpriced };
  });
  const merit = ({ waste, candidate }: WasteEstimate) => waste / disruptionCost(candidate.pods);
  return estimates.sort((a, b) => merit(b) - merit(a) || compareText(a.candidate.node.name, b.candidate.node.name));
}

/** For each pod, the offers that the planner would try first. */
function firstChoices(input: PlanInput): { offerIndex: OfferIndex; offersByPod: Map<Pod, OfferSet> } {
  const { cluster, pods } = input;
  const offerIndex = offerIndexOf(input);
  const offersByPod = new Map<Pod, OfferSet>();
  for (const [podClass, relaxations] of constraintsOf(
    input,
    classify(pods, offerIndex.resources, indexOf(cluster)),
    [],
    offerIndex,
  )) {
    const groups = relaxations
      .flatMap((constraints) => offersFor(constraints, offerIndex, cluster))
      .map((it) => it.without(offerIndex.reserved));
    const offers = groups.find(({ empty }) => !empty) ?? offerIndex.none;
    for (const pod of podClass.pods) offersByPod.set(pod, offers);
  }
  return { offerIndex, offersByPod };
}

/** The price of the share of a node that the load takes, on the type where that is least. */
function fairPrice(load: Vector, { frontier }: OfferSet, roomOf: (offer: Offer) => Vector): number {
  let least = Number.POSITIVE_INFINITY;
  for (const offer of frontier) {
    const room = roomOf(offer);
    const share = load.reduce((most, amount, d) => (amount > 0 ? Math.max(most, amount / (room[d] ?? 0)) : most), 0);
    if (Number.isFinite(share)) least = Math.min(least, offer.price * share);
  }
  return least;
}
