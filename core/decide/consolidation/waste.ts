/** A quick estimate of what each node wastes, of what its room is worth, and of what evicting its pods should save. */

import { addResources, mapAmounts, type Resources, subtractResources } from '../../apis/kubernetes/resources.ts';
import { compareText, groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { Cluster, Node, Pod } from '../../model/cluster/model.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import type { PlanInput } from '../../model/plan.ts';
import { indexOf } from '../scheduling/cluster-index.ts';
import { totalRequests, unfinishedRequests } from '../scheduling/daemons.ts';
import { NO_HOSTS } from '../scheduling/hosts.ts';
import { offerIndexOf } from '../scheduling/offer-index-cache.ts';
import type { OfferIndex, OfferSet } from '../scheduling/offer-sets.ts';
import type { Offer } from '../scheduling/offers.ts';
import { classify } from '../scheduling/pod-classes.ts';
import { constraintsOf, offersFor } from '../scheduling/pod-constraints.ts';
import { toVector, type Vector } from '../scheduling/vectors.ts';
import { volumesOf } from '../scheduling/volumes.ts';
import type { ConsolidationSettings } from './model.ts';
import { disruptionCost, evictionsOf, type PricedCandidate, requiredSaving, sumOf } from './savings.ts';
import { spotOnlyBelow } from './spot.ts';

/** A running node reports more memory than is assumed of its like, which must not make it look the better buy. */
const ASSUMED_MEMORY_SHARE = 0.925;
/** About this many average pods' worth of a node's room is left over between its pods, however it is filled. */
const UNUSABLE_PODS = 1.5;
/** Where a saving is brief or marginal, each eviction must save up to this share of the average pod's price. */
const EVICTION_SHARE = 0.3;
/** A running Job starts again from nothing, and would soon have ended. Evicting it must save this many times its price. */
const JOB_RESTART_SHARE = 2;
/** A node's waste is marginal if both its pool's and its own are below these shares of the pool's price. */
const SMALL_POOL_WASTE = 0.15;
const SMALL_NODE_WASTE = 0.0025;

export interface WasteEstimate {
  readonly candidate: PricedCandidate;
  /** Dollars an hour, over what its pods would cost on perfectly filled nodes. */
  readonly waste: number;
  /** It would be worth replacing even if it were full, so pods that were moved to it would be moved again. */
  readonly isOverpriced: boolean;
  /** Dollars an hour: what its pods, and as many more as it has room for, would cost on perfectly filled nodes. */
  readonly worth: number;
  /** Dollars an hour: what its pool's average pod would cost on such nodes. */
  readonly podPrice: number;
}

/** A node's pods taken together. */
interface Load {
  readonly candidate: PricedCandidate;
  /** Those that suit them all. */
  readonly offers: OfferSet;
  readonly requests: Resources;
  /** Dollars an hour, on perfectly filled nodes. */
  readonly least: number;
}

/** Over the nodes of a pool that may go. */
interface PoolLoad {
  readonly price: number;
  readonly waste: number;
  /** Of the average pod. */
  readonly podRequests: Resources;
  readonly podPrice: number;
}

/** Most waste for the least disruption first. */
export function estimateWaste(
  base: PlanInput,
  candidates: readonly PricedCandidate[],
  settings: ConsolidationSettings,
): WasteEstimate[] {
  const { offerIndex, choicesOf } = firstChoices({ ...base, pods: candidates.flatMap(({ pods }) => pods) });
  const capacities = new Map<InstanceType, Vector>();
  const loads = candidates.map((candidate): Load => {
    const offers = candidate.pods.reduce((all, pod) => all.and(choicesOf(pod)?.offers ?? all), offerIndex.all);
    const requests = unfinishedRequests(candidate.pods);
    const least = fairPrice(toVector(requests, offerIndex.resources), offers, ({ room }) => room);
    return { candidate, offers, requests, least: Math.min(least, candidate.price) };
  });
  const estimate = ({ candidate: given, offers, requests, least }: Load, pool: PoolLoad): WasteEstimate => {
    const { node, pods, price, capacityType, volatility = 0 } = given;
    const jobs = toVector(totalRequests(pods.filter(({ owner }) => owner?.kind === 'Job')), offerIndex.resources);
    const jobsPrice = fairPrice(jobs, offers, ({ room }) => room);
    const lostWork = volatility * JOB_RESTART_SHARE * Math.min(least, jobsPrice);
    const hasOnlySpotAlternatives =
      capacityType === 'spot' && !base.coverage && pods.every((pod) => (choicesOf(pod)?.spotOnlyBelow ?? 0) >= price);
    const priced = (share: number) => ({
      ...given,
      hasOnlySpotAlternatives,
      evictionPrice: share * EVICTION_SHARE * pool.podPrice * evictionsOf([given]) + lostWork,
    });
    const whole = { cpu: node.capacity.cpu ?? 0, memory: ASSUMED_MEMORY_SHARE * (node.capacity.memory ?? 0) };
    const wholeNode = toVector({ ...requests, ...whole }, offerIndex.resources);
    const likeForLike = fairPrice(wholeNode, offers, ({ type }) =>
      memo(capacities, type, () => toVector(type.capacity, offerIndex.resources)),
    );
    const isReplaceable = capacityType !== 'spot' || settings.featureGates.SpotToSpotConsolidation;
    const isOverpriced = isReplaceable && price - likeForLike > requiredSaving([priced(volatility)], settings);
    const waste = price - least;
    const isMarginal =
      !isOverpriced && pool.waste < SMALL_POOL_WASTE * pool.price && waste < SMALL_NODE_WASTE * pool.price;
    const worth = least + pool.podPrice * Math.max(0, placesOn(node, base.cluster, pool) - UNUSABLE_PODS);
    return { candidate: priced(isMarginal ? 1 : volatility), waste, isOverpriced, worth, podPrice: pool.podPrice };
  };
  const estimates = [...groupBy(loads, ({ candidate }) => candidate.nodePool).values()].flatMap((own) => {
    const pool = poolLoadOf(own);
    return own.map((load) => estimate(load, pool));
  });
  return estimates
    .map((it) => ({ it, merit: it.waste / disruptionCost(it.candidate.pods) }))
    .sort((a, b) => b.merit - a.merit || compareText(a.it.candidate.node.name, b.it.candidate.node.name))
    .map(({ it }) => it);
}

function poolLoadOf(loads: readonly Load[]): PoolLoad {
  const count = Math.max(
    1,
    sumOf(loads, ({ candidate }) => candidate.pods.length),
  );
  const least = sumOf(loads, (load) => load.least);
  const price = sumOf(loads, ({ candidate }) => candidate.price);
  const podRequests = mapAmounts(
    loads.map(({ requests }) => requests).reduce(addResources, {}),
    (amount) => amount / count,
  );
  return { price, waste: price - least, podRequests, podPrice: least / count };
}

/** How many more average pods it has room for. */
function placesOn({ name, allocatable }: Node, cluster: Cluster, { podRequests }: PoolLoad): number {
  const free = subtractResources(allocatable, unfinishedRequests(indexOf(cluster).podsByNode.get(name)));
  const asked = Object.entries(podRequests).filter(([resource, amount]) => amount > 0 && allocatable[resource]);
  return asked.length > 0 ? Math.min(...asked.map(([resource, amount]) => (free[resource] ?? 0) / amount)) : 0;
}

interface Choices {
  /** Those that the planner would try first for the pod. */
  readonly offers: OfferSet;
  /** Dollars an hour. A new node for the pod that costs less is a spot node. */
  readonly spotOnlyBelow: number;
}

function firstChoices(whole: PlanInput): { offerIndex: OfferIndex; choicesOf: (pod: Pod) => Choices | undefined } {
  const { cluster } = whole;
  const { standIns, standInOf } = standInsFor(whole);
  const input = { ...whole, pods: standIns };
  const offerIndex = offerIndexOf(input);
  const choicesByPod = new Map<Pod, Choices>();
  for (const [podClass, relaxations] of constraintsOf(
    input,
    classify(standIns, offerIndex.resources, indexOf(cluster)),
    NO_HOSTS,
    offerIndex,
  )) {
    const groups = relaxations.flatMap((constraints) => offersFor(constraints, offerIndex, cluster));
    const offers = groups.map((it) => it.without(offerIndex.reserved)).find(({ empty }) => !empty) ?? offerIndex.none;
    const choices = { offers, spotOnlyBelow: spotOnlyBelow(podClass, groups) };
    for (const pod of podClass.pods) choicesByPod.set(pod, choices);
  }
  return { offerIndex, choicesOf: (pod) => choicesByPod.get(standInOf(pod)) };
}

/** One pod for all of a shape whose volumes ask the same of a node. Their labels seldom bear on which offers suit them. */
function standInsFor({ cluster, pods }: PlanInput): { standIns: Pod[]; standInOf: (pod: Pod) => Pod } {
  const byKind = new Map<string, Pod>();
  const withVolumes = new Map<Pod, Pod>();
  for (const pod of pods) {
    const volumes = volumesOf(pod, indexOf(cluster)).map(({ driver, terms }) => [driver, terms]);
    const standIn = memo(byKind, volumes.length > 0 ? pod.shape.id + JSON.stringify(volumes) : pod.shape.id, () => pod);
    if (volumes.length > 0) withVolumes.set(pod, standIn);
  }
  const standInOf = (pod: Pod): Pod =>
    (pod.volumeClaims.length > 0 ? withVolumes.get(pod) : byKind.get(pod.shape.id)) ?? pod;
  return { standIns: [...byKind.values()], standInOf };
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
