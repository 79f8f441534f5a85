/** The facts, arranged by node for the disruption methods. */

import type { Cluster, Node, Pod } from '../cluster/model.ts';
import { isMovable } from '../cluster/pods.ts';
import { LABEL } from '../kubernetes/names.ts';
import { orphanedPods, planInputFor, podsToPlace } from '../provisioning/demand.ts';
import { type FleetView, viewFleet } from '../provisioning/fleet-view.ts';
import type { Plan, PlanInput, Pool } from '../scheduling/model.ts';
import { planNodes } from '../scheduling/plan.ts';
import type { Claim } from '../state/claim.ts';
import { podsOn } from './blockers.ts';
import type { DisruptionFacts } from './facts.ts';
import { successorsOf } from './moves/aftermath.ts';
import { shadowClaim } from './shadow.ts';

/** A managed node whose pool is usable. */
export interface Member {
  readonly claim: Claim;
  readonly node: Node;
  readonly pool: Pool;
  /** Its movable pods. */
  readonly pods: readonly Pod[];
}

export interface Survey {
  readonly facts: DisruptionFacts;
  readonly now: number;
  readonly cluster: Cluster;
  readonly view: FleetView;
  readonly members: readonly Member[];
  /** The planner's question about the pods that need a place already. */
  readonly base: PlanInput;
  /** A quick answer to it, new nodes included. */
  readonly plan: () => Plan;
  /** Names of the nodes on which those pods are about to land. */
  readonly landing: () => ReadonlySet<string>;
  /** By move: the pods that took over from those that it evicted. */
  readonly successors: ReadonlyMap<string, readonly Pod[]>;
}

export function surveyFleet(facts: DisruptionFacts): Survey {
  const { cluster } = facts.snapshot;
  const view = viewFleet(facts);
  const pools = new Map(view.pools.map((pool) => [pool.manifest.metadata.name, pool]));
  const members = cluster.nodes.flatMap((node) => {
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
    members,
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
