/** Which nodes the controller would consider for consolidation, once they have been left alone for long enough. */

import type { Cluster, Node } from '../../core/cluster/model.ts';
import { isMovable } from '../../core/cluster/pods.ts';
import type { Candidate, PoolTotals } from '../../core/consolidation/model.ts';
import { allowanceOf, budgetHold, type PoolAllowance } from '../../core/disruption/allowances.ts';
import { blockerOf, podsOn } from '../../core/disruption/blockers.ts';
import type { DisruptionReason } from '../../core/disruption/budgets.ts';
import { candidateOf, type PoolNode, poolHold, totalsOf } from '../../core/disruption/candidates.ts';
import { pauseOf } from '../../core/disruption/pause.ts';
import { LABEL } from '../../core/kubernetes/names.ts';
import type { PlanInput, Pool } from '../../core/scheduling/model.ts';
import { chargesOf, poolOf } from './nodes.ts';
import type { Situation } from './situation.ts';

export interface Survey {
  readonly candidates: readonly Candidate[];
  /** By name, why each other node of a pool stays. */
  readonly blocked: ReadonlyMap<string, string>;
  readonly poolTotals: ReadonlyMap<string, PoolTotals>;
}

export function surveyNodes({ catalog, settings }: Situation, { cluster, pools }: PlanInput, now: number): Survey {
  const pause = pauseOf({ facts: { settings }, cluster });
  const members: PoolNode[] = [];
  const blocked = new Map<string, string>();
  for (const { node, nodePool, charge } of chargesOf(cluster.nodes, pools, catalog)) {
    const pool = poolOf(node, pools);
    const why = pause?.message ?? whyHeld(node, pool, cluster, now);
    if (why !== undefined) blocked.set(node.name, why);
    const pods = podsOn(cluster, node.name).filter(isMovable);
    if (pool) members.push({ node, pool, pods, claim: { nodePool, labels: node.labels, charge } });
  }
  const candidates = members.filter(({ node }) => !blocked.has(node.name)).map(candidateOf);
  return { candidates, blocked, poolTotals: totalsOf(members) };
}

function whyHeld(node: Node, pool: Pool | undefined, cluster: Cluster, now: number): string | undefined {
  if (!pool) return 'Its NodePool is missing or cannot launch nodes.';
  if (node.labels[LABEL.initialized] !== 'true') return 'It is not initialized yet.';
  return (poolHold(pool) ?? blockerOf(cluster, node, now))?.message;
}

export interface PoolBudget extends PoolAllowance {
  /** Why the nodes past that stay. */
  readonly whenSpent: string;
}

/** By pool. They are counted from the Nodes alone, as the controller counts those that have no claim. */
export function budgetsFor(
  reason: DisruptionReason,
  { cluster, pools, leaving }: PlanInput,
  now: number,
): Map<string, PoolBudget> {
  const census = { facts: { claims: [] }, view: { nodeOf: new Map(), claimOf: new Map(), leaving }, cluster, now };
  return new Map(
    pools.map((pool) => {
      const allowance = allowanceOf(census, pool, reason);
      return [pool.manifest.metadata.name, { ...allowance, whenSpent: budgetHold(pool, allowance).message }];
    }),
  );
}
