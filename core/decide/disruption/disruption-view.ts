/** The facts, arranged by node for the disruption methods. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Claim } from '../../model/claim.ts';
import type { Cluster, Node, Pod } from '../../model/cluster/model.ts';
import { isMovable } from '../../model/cluster/pods.ts';
import type { DisruptionFacts } from '../../model/facts.ts';
import type { Plan, PlanInput, Pool } from '../../model/plan.ts';
import { planNodes } from '../planning/plan-nodes.ts';
import { type ClusterView, viewCluster } from '../provisioning/cluster-view.ts';
import { orphanedPods, planInputFor, podsToPlace } from '../provisioning/demand.ts';
import { podsOn } from './blockers.ts';
import { successorsOf } from './evicted-pods.ts';
import { shadowClaim } from './shadow.ts';

/** A managed node whose pool is usable. */
export interface ManagedNode {
  readonly claim: Claim;
  readonly node: Node;
  readonly pool: Pool;
  /** Its movable pods. */
  readonly pods: readonly Pod[];
}

export interface DisruptionView {
  readonly facts: DisruptionFacts;
  readonly now: number;
  readonly cluster: Cluster;
  readonly view: ClusterView;
  readonly managedNodes: readonly ManagedNode[];
  /** The planner's question about the pods that need a place already. */
  readonly base: PlanInput;
  /** A quick answer to it, new nodes included. */
  readonly plan: () => Plan;
  /** Names of the nodes on which those pods are about to land. */
  readonly landing: () => ReadonlySet<string>;
  /** By move: the pods that took over from those that it evicted. */
  readonly successors: ReadonlyMap<string, readonly Pod[]>;
}

export function viewDisruption(facts: DisruptionFacts): DisruptionView {
  const { cluster } = facts.snapshot;
  const view = viewCluster(facts);
  const pools = new Map(view.pools.map((pool) => [pool.manifest.metadata.name, pool]));
  const managedNodes = cluster.nodes.flatMap((node) => {
    const stored = view.claimOf.get(node.name);
    const pool = pools.get(stored?.nodePool ?? node.labels[LABEL.nodePool] ?? '');
    const claim = stored ?? (pool && facts.mode === 'shadow' ? shadowClaim(node, pool, facts) : undefined);
    return claim && pool ? [{ claim, node, pool, pods: podsOn(cluster, node.name).filter(isMovable) }] : [];
  });
  const base = planInputFor(facts, view, [...podsToPlace(facts, view), ...orphanedPods(cluster)]);
  let plan: Plan | undefined;
  let landing: ReadonlySet<string> | undefined;
  const successors = new Map(facts.moves.map((move) => [move.id, successorsOf(move, cluster.pods)]));
  return {
    facts,
    now: facts.now,
    cluster,
    view,
    managedNodes,
    base,
    successors,
    plan: () => (plan ??= planNodes({ ...base, options: { ...base.options, effort: 0 } })),
    landing: () => (landing ??= landingNodes(base)),
  };
}

function landingNodes(base: PlanInput): Set<string> {
  const nominated = base.cluster.pods.flatMap(({ nodeName, nominatedNodeName }) =>
    nodeName ? [] : (nominatedNodeName ?? []),
  );
  const starting = base.inFlight.flatMap(({ nodeName }) => nodeName ?? []);
  // Only places on nodes that exist matter here, so no pool is offered.
  const placements = base.pods.length > 0 ? planNodes({ ...base, pools: [] }).placements : [];
  return new Set([...nominated, ...starting, ...placements.map(({ target }) => target)]);
}
