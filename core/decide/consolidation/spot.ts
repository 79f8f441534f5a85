/** Karpenter's guards against trading spot nodes for ever cheaper ones that are ever likelier to be interrupted. */

import type { PlanInput, PlannedNode, Pool } from '../../model/plan.ts';
import { SPOT_TYPES } from '../scheduling/flexibility.ts';
import { minValuesRefusal, withOptions } from './fallbacks.ts';
import { mayFitElsewhere } from './free-room.ts';
import type { Candidate, ConsolidationSettings, SearchBlocker } from './model.ts';
import { isSpot } from './planned-nodes.ts';
import type { PricedCandidate } from './savings.ts';

const GATE_OFF: SearchBlocker = {
  reason: 'SpotToSpotDisabled',
  message: "SpotToSpotConsolidation is disabled, can't replace a spot node with a spot node.",
};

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

/** The same without a plan, where that is plain. In a well packed spot pool, it is for nearly every node. */
export function plainGateRefusal(
  group: readonly PricedCandidate[],
  base: PlanInput,
  { featureGates }: ConsolidationSettings,
): SearchBlocker | undefined {
  const [only, another] = group;
  if (featureGates.SpotToSpotConsolidation || another || !only?.hasOnlySpotAlternatives) return undefined;
  return isAllSpot(group) && !mayFitElsewhere(only, base) ? GATE_OFF : undefined;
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
