/** Which nodes the controller would consider for consolidation, once they have been left alone for long enough. */

import { LABEL } from '../../core/apis/kubernetes/names.ts';
import type { Candidate, PoolTotals } from '../../core/decide/consolidation/model.ts';
import { allowanceOf, disruptionBudgetBlocker, type PoolAllowance } from '../../core/decide/disruption/allowances.ts';
import { blockerOf, podsOn } from '../../core/decide/disruption/blockers.ts';
import type { DisruptionReason } from '../../core/decide/disruption/budgets.ts';
import { candidateOf, type PoolNode, poolBlocker, totalsOf } from '../../core/decide/disruption/candidates.ts';
import { pauseOf } from '../../core/decide/disruption/pause.ts';
import type { Cluster, Node } from '../../core/model/cluster/model.ts';
import { isMovable } from '../../core/model/cluster/pods.ts';
import type { PlanInput, Pool } from '../../core/model/plan.ts';
import { chargesOf, poolOf } from './nodes.ts';
import type { Situation } from './situation.ts';

export interface DisruptionView {
  readonly candidates: readonly Candidate[];
  /** By name, why each other node of a pool stays. */
  readonly blocked: ReadonlyMap<string, string>;
  readonly poolTotals: ReadonlyMap<string, PoolTotals>;
}

export function surveyNodes(
  { catalog, settings }: Situation,
  { cluster, pools }: PlanInput,
  now: number,
): DisruptionView {
  const pause = pauseOf({ facts: { settings }, cluster });
  const managedNodes: PoolNode[] = [];
  const blocked = new Map<string, string>();
  for (const { node, nodePool, charge } of chargesOf(cluster.nodes, pools, catalog)) {
    const pool = poolOf(node, pools);
    const why = pause?.message ?? whyHeld(node, pool, cluster, now);
    if (why !== undefined) blocked.set(node.name, why);
    const pods = podsOn(cluster, node.name).filter(isMovable);
    if (pool) managedNodes.push({ node, pool, pods, claim: { nodePool, labels: node.labels, charge } });
  }
  const candidates = managedNodes.filter(({ node }) => !blocked.has(node.name)).map(candidateOf);
  return { candidates, blocked, poolTotals: totalsOf(managedNodes) };
}

function whyHeld(node: Node, pool: Pool | undefined, cluster: Cluster, now: number): string | undefined {
  if (!pool) return 'Its NodePool is missing or cannot launch nodes.';
  if (node.labels[LABEL.initialized] !== 'true') return 'It is not initialized yet.';
  return (poolBlocker(pool) ?? blockerOf(cluster, node, now))?.message;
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
      return [
        pool.manifest.metadata.name,
        { ...allowance, whenSpent: disruptionBudgetBlocker(pool, allowance).message },
      ];
    }),
  );
}
