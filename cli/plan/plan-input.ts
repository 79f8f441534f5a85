import { LABEL } from '../../core/apis/kubernetes/names.ts';
import type { Resources } from '../../core/apis/kubernetes/resources.ts';
import { podsOn } from '../../core/decide/disruption/blockers.ts';
import { blockedPods } from '../../core/decide/provisioning/departures.ts';
import { buildPools, type PoolSet, planOptionsOf } from '../../core/decide/provisioning/pools.ts';
import type { Pod } from '../../core/model/cluster/model.ts';
import { isMovable, isProvisionable } from '../../core/model/cluster/pods.ts';
import type { PlanInput } from '../../core/model/plan.ts';
import { isLeaving, startingNodes, usageOf } from './nodes.ts';
import type { Situation } from './situation.ts';

/** The question that the controller would ask the planner in this situation. */
export function planInputOf(situation: Situation): PlanInput {
  const { cluster, catalog, settings } = situation;
  // The sizes and prices of the nodes that use up a pool's limits come from that same pool.
  const unused = poolsOf(situation);
  const managed = cluster.nodes.filter(({ labels }) => labels[LABEL.nodePool] !== undefined);
  const { pools, unusablePools, headroom } =
    managed.length > 0 ? poolsOf(situation, usageOf(managed, unused.pools, catalog)) : unused;
  const leaving = new Set(cluster.nodes.filter(isLeaving).map(({ name }) => name));
  const held = new Set([...leaving].flatMap((name) => blockedPods(podsOn(cluster, name), cluster, Date.now())));
  const isEvicted = (pod: Pod): boolean => leaving.has(pod.nodeName ?? '') && isMovable(pod) && !held.has(pod);
  return {
    cluster,
    pods: cluster.pods.filter((pod) => isProvisionable(pod) || isEvicted(pod)),
    pools,
    unusablePools,
    inFlight: startingNodes(situation, pools),
    leaving,
    stillDraining: new Set([...held].flatMap(({ nodeName }) => nodeName ?? [])),
    headroom,
    options: planOptionsOf(settings),
  };
}

/** A preview knows of no shortage, and has learned no node's size. */
export function poolsOf(
  { cluster, catalog, settings, resolutionOf }: Omit<Situation, 'warnings'>,
  usage: ReadonlyMap<string, Resources> = new Map(),
): PoolSet {
  return buildPools({ cluster, catalog, settings, resolutionOf, shortages: [], learnedOf: () => [], usage });
}
