/** Karpenter's guards against trading spot nodes for ever cheaper ones that are ever likelier to be interrupted. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import { memo } from '../../base/memo.ts';
import type { PlanInput, PlannedNode, Pool } from '../../model/plan.ts';
import { SPOT_TYPES } from '../scheduling/flexibility.ts';
import type { OfferSet } from '../scheduling/offer-sets.ts';
import { type PodClass, topologyTermsOf } from '../scheduling/pod-classes.ts';
import { fits } from '../scheduling/vectors.ts';
import { minValuesRefusal, withOptions } from './fallbacks.ts';
import { mayFitElsewhere } from './free-room.ts';
import type { Candidate, ConsolidationSettings, SearchBlocker } from './model.ts';
import { isSpot } from './planned-nodes.ts';
import type { PricedCandidate } from './savings.ts';
import type { Work } from './work.ts';

const GATE_OFF: SearchBlocker = {
  reason: 'SpotToSpotDisabled',
  message: "SpotToSpotConsolidation is disabled, can't replace a spot node with a spot node.",
};

const unrivalledPrices = new WeakMap<OfferSet, number>();

export function isAllSpot(group: readonly Candidate[]): boolean {
  return group.every(({ capacityType }) => capacityType === 'spot');
}

export function gateRefusal(
  group: readonly Candidate[],
  newNodes: readonly PlannedNode[],
  { featureGates }: ConsolidationSettings,
): SearchBlocker | undefined {
  const isRefused = !featureGates.SpotToSpotConsolidation && isAllSpot(group) && newNodes.some(isSpot);
  return isRefused ? GATE_OFF : undefined;
}

/** Gives `gateRefusal`'s answer without a plan, for one node whose pods need a new node that could only be spot. */
export function plainGateRefusal(
  [only, another]: readonly PricedCandidate[],
  base: PlanInput,
  { featureGates }: ConsolidationSettings,
  work: Work,
): SearchBlocker | undefined {
  if (featureGates.SpotToSpotConsolidation || another || !only?.hasOnlySpotAlternatives) return undefined;
  work.tested(base);
  return mayFitElsewhere(only, base) ? undefined : GATE_OFF;
}

/**
 * The price below which any new node for these pods is a spot node, or 0 if that takes a plan to tell. `groups` are all
 * the sets of offers that the planner may try for them, since limits or `minValues` may rule out the first.
 */
export function spotOnlyBelow({ shape, size }: PodClass, groups: readonly OfferSet[]): number {
  const hasNode = groups.some(({ frontier }) => frontier.some(({ room }) => fits(size, room)));
  const isSpreadByType = topologyTermsOf(shape).some(({ topologyKey }) => topologyKey === LABEL.capacityType);
  if (!hasNode || isSpreadByType) return 0;
  return Math.min(...groups.map((group) => memo(unrivalledPrices, group, () => cheapestWithoutSpotTwin(group))));
}

/** The planner never chooses an offer if the same machine is on offer, in the same pool and zone, as cheaper spot. */
function cheapestWithoutSpotTwin({ offers }: OfferSet): number {
  const onSpot = new Set<string>();
  for (const { template, type, offering, price } of offers) {
    const machine = `${template.id} ${type.name} ${offering.zone}`;
    if (offering.capacityType === 'spot') onSpot.add(machine);
    else if (!onSpot.has(machine)) return price;
  }
  return Number.POSITIVE_INFINITY;
}

/** Spot-to-spot needs 15 cheaper types. A move to fewer nodes is exempt, since it cannot be repeated for ever. */
export function needsSpotTypes(group: readonly Candidate[], newNodes: readonly PlannedNode[]): boolean {
  return isAllSpot(group) && newNodes.length >= group.length;
}

export function spotTypesRefusal(newNodes: readonly PlannedNode[]): SearchBlocker | undefined {
  const fewest = Math.min(...newNodes.filter(isSpot).map(({ options }) => options.length));
  if (fewest >= SPOT_TYPES) return undefined;
  const message = `SpotToSpotConsolidation requires ${SPOT_TYPES} cheaper instance type options than the current candidate to consolidate, got ${fewest}.`;
  return { reason: 'TooFewSpotTypes', message };
}

/** A node launched from the 15 cheapest types has fewer than 15 below it, so it stays. `minValues` may need more. */
export function withCheapestSpotTypes(node: PlannedNode, pools: readonly Pool[]): PlannedNode {
  for (let count = SPOT_TYPES; isSpot(node) && count < node.options.length; count++) {
    const fewer = withOptions(node, node.options.slice(0, count), pools);
    if (!minValuesRefusal(fewer, pools)) return fewer;
  }
  return node;
}
