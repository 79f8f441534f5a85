/** Which nodes the controller would consider for consolidation, once they have been left alone for long enough. */

import type { CapacityType } from '../../core/capacity/model.ts';
import type { Node } from '../../core/cluster/model.ts';
import { isMovable } from '../../core/cluster/pods.ts';
import type { Candidate, PoolTotals } from '../../core/consolidation/model.ts';
import { disruptionCost, sumOf } from '../../core/consolidation/worth.ts';
import { blockerOf, podsOn } from '../../core/disruption/blockers.ts';
import { type Allowance, allowedDisruptions, type DisruptionReason } from '../../core/disruption/budgets.ts';
import { findCondition } from '../../core/kubernetes/conditions.ts';
import { LABEL } from '../../core/kubernetes/names.ts';
import { isEphemeralTaint } from '../../core/kubernetes/taints.ts';
import { groupBy } from '../../core/order.ts';
import type { PlanInput, Pool } from '../../core/scheduling/model.ts';
import { usageOf } from './nodes.ts';
import type { Situation } from './situation.ts';

const CAPACITY_TYPES: readonly CapacityType[] = ['reserved', 'spot', 'on-demand'];

export interface Survey {
  readonly candidates: readonly Candidate[];
  /** By name, why each other node of a pool stays. */
  readonly blocked: ReadonlyMap<string, string>;
  readonly poolTotals: ReadonlyMap<string, PoolTotals>;
}

export function surveyNodes(situation: Situation, { cluster, pools }: PlanInput, now: number): Survey {
  const candidates: Candidate[] = [];
  const blocked = new Map<string, string>();
  const poolTotals = new Map<string, PoolTotals>();
  const movableOn = (node: Node) => podsOn(cluster, node.name).filter(isMovable);
  for (const [nodePool, nodes] of groupBy(cluster.nodes, ({ labels }) => labels[LABEL.nodePool])) {
    if (nodePool === undefined) continue;
    const pool = pools.find(({ manifest }) => manifest.metadata.name === nodePool);
    const price = sumOf(nodes, (node) => priceOf(node, pool) ?? 0);
    poolTotals.set(nodePool, { price, disruptionCost: sumOf(nodes, (node) => disruptionCost(movableOn(node))) });
    for (const node of nodes) {
      const why = standingReason(node, pool) ?? blockerOf(cluster, node, now)?.message;
      if (why !== undefined) blocked.set(node.name, why);
      if (why !== undefined || !pool) continue;
      candidates.push({
        node,
        nodePool,
        price: priceOf(node, pool),
        capacityType: CAPACITY_TYPES.find((type) => type === node.labels[LABEL.capacityType]) ?? 'on-demand',
        charge: usageOf([node], [pool], { ...situation.catalog, offerings: [] }).get(nodePool) ?? {},
        pods: movableOn(node),
        policy: pool.manifest.spec.disruption.consolidationPolicy,
      });
    }
  }
  return { candidates, blocked, poolTotals };
}

/** By pool. */
export function allowancesFor(
  reason: DisruptionReason,
  { cluster, pools }: PlanInput,
  now: number,
): Map<string, Allowance> {
  const byPool = groupBy(cluster.nodes.filter(isInitialized), ({ labels }) => labels[LABEL.nodePool]);
  return new Map(
    pools.map(({ manifest: pool }) => {
      const nodes = byPool.get(pool.metadata.name) ?? [];
      const consuming = nodes.filter(isDown).length;
      return [pool.metadata.name, allowedDisruptions({ pool, reason, total: nodes.length, consuming, now })];
    }),
  );
}

function standingReason(node: Node, pool: Pool | undefined): string | undefined {
  if (!pool) return 'Its NodePool is missing or cannot launch nodes.';
  const { replicas, disruption } = pool.manifest.spec;
  if (replicas !== undefined) return 'Its NodePool has a fixed number of replicas.';
  if (disruption.consolidateAfter === 'Never') return 'Its NodePool has consolidateAfter: Never.';
  return isInitialized(node) ? undefined : 'It is not initialized.';
}

/** A Node written in a file may say nothing of its life so far, and is then taken to be up. */
function isInitialized({ labels, taints }: Node): boolean {
  return labels[LABEL.initialized] === 'true' || (!labels[LABEL.registered] && !taints.some(isEphemeralTaint));
}

function isDown({ conditions }: Node): boolean {
  return (findCondition(conditions, 'Ready')?.status ?? 'True') !== 'True';
}

/** Only its own offering will do: a near one is good enough for an estimate, but not for a removal. */
function priceOf({ labels }: Node, pool: Pool | undefined): number | undefined {
  const type = pool?.instanceTypes.find(({ name }) => name === labels[LABEL.instanceType]);
  return type?.offerings.find(
    ({ zone, capacityType }) => zone === labels[LABEL.zone] && capacityType === labels[LABEL.capacityType],
  )?.price;
}
