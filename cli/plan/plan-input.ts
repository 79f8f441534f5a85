import { isMovable, isProvisionable } from '../../core/cluster/pods.ts';
import { LABEL } from '../../core/kubernetes/names.ts';
import type { Resources } from '../../core/kubernetes/resources.ts';
import { buildPools, planOptionsOf } from '../../core/provisioning/pools.ts';
import type { PlanInput } from '../../core/scheduling/model.ts';
import { isLeaving, startingNodes, usageOf } from './nodes.ts';
import type { Situation } from './situation.ts';

/** The question that the controller would ask the planner in this situation. */
export function planInputOf(situation: Situation): PlanInput {
  const { cluster, catalog, settings, resolutionOf } = situation;
  const poolsUsing = (usage: ReadonlyMap<string, Resources>) =>
    buildPools({ cluster, catalog, settings, resolutionOf, shortages: [], learnedOf: () => [], usage });
  // The sizes and prices of the nodes that use up a pool's limits come from that same pool.
  const unused = poolsUsing(new Map());
  const managed = cluster.nodes.filter(({ labels }) => labels[LABEL.nodePool] !== undefined);
  const { pools, unusablePools, headroom } =
    managed.length > 0 ? poolsUsing(usageOf(managed, unused.pools, catalog)) : unused;
  const leaving = new Set(cluster.nodes.filter(isLeaving).map(({ name }) => name));
  return {
    cluster,
    pods: cluster.pods.filter((pod) => isProvisionable(pod) || (leaving.has(pod.nodeName ?? '') && isMovable(pod))),
    pools,
    unusablePools,
    inFlight: startingNodes(situation, pools),
    leaving,
    headroom,
    options: planOptionsOf(settings),
  };
}
