/** Demand: the pods that need a place, gathered from a list of sources, and the planner's input for them. */

import { inListOrder } from '../../base/list-index.ts';
import { podsOfEachNode, podsOn, provisionablePods } from '../../model/cluster/lookups.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { isMovable } from '../../model/cluster/pods.ts';
import type { Facts } from '../../model/facts.ts';
import type { PlanInput } from '../../model/plan.ts';
import type { ClusterView } from './cluster-view.ts';
import { coverageOf } from './coverage.ts';
import { blockedNodes, blockedOnLeavingNodes, stillDrainingNodes } from './departures.ts';
import { inFlightNodes } from './in-flight.ts';
import { planOptionsOf } from './pools.ts';

interface DemandSource {
  /** They need not be in the snapshot. */
  readonly pods: (facts: Facts, view: ClusterView) => readonly Pod[];
  /** Whether `provision` launches nodes for them. Either way, `disrupt` does not take away the room that they need. */
  readonly launches: boolean;
}

const DEMAND_SOURCES: readonly DemandSource[] = [
  { pods: pendingPods, launches: true },
  { pods: podsOfLeavingNodes, launches: true },
  { pods: orphanedPods, launches: false },
];

/** The pods for which nodes are launched, if none has room. */
export function podsToPlace(facts: Facts, view: ClusterView): Pod[] {
  return gather(facts, view, ({ launches }) => launches);
}

/** The pods for which disruption must leave room. */
export function podsNeedingRoom(facts: Facts, view: ClusterView): Pod[] {
  return [...podsToPlace(facts, view), ...gather(facts, view, ({ launches }) => !launches)];
}

/** In the snapshot's order, so that no plan depends on the order of the sources. Pods that it lacks come last. */
function gather(facts: Facts, view: ClusterView, isWanted: (source: DemandSource) => boolean): Pod[] {
  const pods = new Set(DEMAND_SOURCES.filter(isWanted).flatMap((source) => source.pods(facts, view)));
  return pods.size === 0 ? [] : inListOrder(facts.snapshot.cluster.pods, pods);
}

function pendingPods({ snapshot }: Facts): Pod[] {
  return provisionablePods(snapshot.cluster);
}

/**
 * Pods that are about to lose their node, so that capacity is on its way before they are evicted. Those on a node
 * that tenon does not own are left to whoever removes it, and are planned for once they are pending.
 */
function podsOfLeavingNodes(facts: Facts, view: ClusterView): Pod[] {
  const blocked = blockedOnLeavingNodes(facts, view);
  return [...view.leaving]
    .filter((nodeName) => view.claimOf.has(nodeName))
    .flatMap((nodeName) =>
      podsOn(facts.snapshot.cluster, nodeName).filter((pod) => isMovable(pod) && !blocked.has(pod)),
    );
}

/**
 * Pods whose Node has been deleted under them, as happens to those that tolerate a drain's taint. Their successors
 * appear only once Kubernetes has collected them, about a minute later.
 */
function orphanedPods({ snapshot }: Facts): Pod[] {
  const { nodes, unreadable } = snapshot.cluster;
  const known = new Set([...nodes, ...unreadable.filter(({ kind }) => kind === 'Node')].map(({ name }) => name));
  return podsOfEachNode(snapshot.cluster)
    .filter(([first]) => !known.has(first?.nodeName ?? ''))
    .flatMap((pods) => pods.filter((pod) => pod.owner && isMovable(pod)));
}

export function planInputFor(facts: Facts, view: ClusterView, pods: readonly Pod[]): PlanInput {
  const { pools, unusablePools, headroom, leaving } = view;
  const inFlight = inFlightNodes(facts, view, blockedNodes(facts, view));
  const options = planOptionsOf(facts.settings);
  const { cluster } = facts.snapshot;
  const stillDraining = stillDrainingNodes(facts, view, new Set(pods));
  return {
    cluster,
    pods,
    pools,
    unusablePools,
    headroom,
    leaving,
    stillDraining,
    inFlight,
    coverage: coverageOf(facts, view),
    options,
  };
}
