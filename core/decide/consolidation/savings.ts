/** Whether a move's saving is worth the pods that it evicts. */

import { groupBy } from '../../base/collections.ts';
import { countOf } from '../../base/count.ts';
import { memo } from '../../base/memo.ts';
import { formatRate } from '../../base/money.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { realPods } from '../../model/placeholders.ts';
import type { PlannedNode } from '../../model/plan.ts';
import type { Candidate, ConsolidationSettings, PoolTotals, SearchBlocker } from './model.ts';

/** Karpenter's figures. */
const MAX_POD_COST = 10;
const BALANCED_THRESHOLD = 0.5;
/** Prices are sums of decimal fractions, so two that should be equal may differ by this much. */
export const ROUNDING = 1e-9;

export type PricedCandidate = Candidate & {
  readonly price: number;
  /** Dollars an hour that evicting its pods must save, because the saving will not last or there is little left to save. */
  readonly evictionPrice?: number;
  /** The part of its price that commitments are taken to pay, if they pay any. */
  readonly covered?: number;
  /** It is a spot node, and so would any cheaper node for its pods be. */
  readonly hasOnlySpotAlternatives?: boolean;
};

/** By the list of a node's pods, which stays the same array until they change. */
const disruptionCosts = new WeakMap<readonly Pod[], number>();
const evictionCounts = new WeakMap<readonly Pod[], number>();

/** Karpenter's disruption cost of a node with these pods. A node for which it is 1 counts as empty. */
export function disruptionCost(pods: readonly Pod[]): number {
  return memo(disruptionCosts, pods, () => pods.reduce((sum, pod) => sum + podDisruptionCost(pod), 1));
}

export function podDisruptionCost({ deletionCost = 0, shape }: Pod): number {
  return Math.min(MAX_POD_COST, Math.max(0, 1 + deletionCost / 2 ** 27 + shape.priority / 2 ** 25));
}

export function sumOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

export function totalPrice(group: readonly PricedCandidate[]): number {
  return sumOf(group, ({ price }) => price);
}

/** With its charges, and before commitments. */
export function launchPrice(node: PlannedNode): number {
  return instancePrice(node) + node.charges;
}

export function instancePrice({ options }: PlannedNode): number {
  return options[0]?.offerings[0]?.price ?? Number.POSITIVE_INFINITY;
}

export function evictionsOf(group: readonly Pick<Candidate, 'pods'>[]): number {
  return sumOf(group, ({ pods }) => memo(evictionCounts, pods, () => realPods(pods).length));
}

export function totalDisruptionCost(group: readonly Candidate[]): number {
  return sumOf(group, ({ pods }) => disruptionCost(pods));
}

function totalEvictionPrice(group: readonly PricedCandidate[]): number {
  return sumOf(group, ({ evictionPrice = 0 }) => evictionPrice);
}

export function requiredSaving(group: readonly PricedCandidate[], settings: ConsolidationSettings): number {
  const forPods = settings.consolidationMinSaving + settings.consolidationMinSavingPerPod * evictionsOf(group);
  return Math.max(forPods, totalEvictionPrice(group), settings.consolidationMinSavingFraction * totalPrice(group));
}

export function savingRefusal(
  group: readonly PricedCandidate[],
  saving: number,
  settings: ConsolidationSettings,
): SearchBlocker | undefined {
  if (saving <= ROUNDING) {
    const costs = `${formatRate(totalPrice(group) - saving)}, against its ${formatRate(totalPrice(group))}`;
    return { reason: 'NoCheaperNode', message: `Can't replace with a cheaper node: room for its pods costs ${costs}.` };
  }
  const required = requiredSaving(group, settings);
  if (saving + ROUNDING >= required) return undefined;
  const isRaised = required === totalEvictionPrice(group);
  const why = group.some(({ volatility }) => volatility)
    ? "the cluster's pods keep changing"
    : 'its pool wastes little';
  const message = `Moving its ${countOf(evictionsOf(group), 'pod')} would save ${formatRate(saving)}, and must save ${formatRate(required)}${isRaised ? ` while ${why}` : ''}.`;
  return { reason: 'SavingTooSmall', message };
}

/** `lost` is the part of the nodes' price that would only leave commitments unused. */
export function commitmentRefusal(
  group: readonly PricedCandidate[],
  saving: number,
  lost: number,
  settings: ConsolidationSettings,
): SearchBlocker | undefined {
  if (lost <= ROUNDING || !savingRefusal(group, saving - lost, settings)) return undefined;
  const message = `Moving its pods would leave commitments unused, which pay ${formatRate(lost)} of its ${formatRate(totalPrice(group))}.`;
  return { reason: 'Committed', message };
}

/** Across pools, the saving is split by each pool's share of the price. */
export function balancedRefusal(
  group: readonly PricedCandidate[],
  saving: number,
  poolTotals: ReadonlyMap<string, PoolTotals>,
): SearchBlocker | undefined {
  const balanced = group.filter(({ policy }) => policy === 'Balanced');
  for (const [pool, own] of groupBy(balanced, ({ nodePool }) => nodePool)) {
    const totals = poolTotals.get(pool);
    const share = (saving * totalPrice(own)) / totalPrice(group);
    const score = totals?.price ? (share / totals.price) * (totals.disruptionCost / totalDisruptionCost(own)) : 0;
    if (score + ROUNDING >= BALANCED_THRESHOLD) continue;
    const message = `Saving ${formatRate(share)} scores ${score.toFixed(2)} under the Balanced policy, which needs ${BALANCED_THRESHOLD}.`;
    return { reason: 'BalancedScoreTooLow', message };
  }
  return undefined;
}
