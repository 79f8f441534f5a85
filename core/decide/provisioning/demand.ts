/** Which pods need a place, and the question to put to the planner about them. */

import { groupBy } from '../../base/collections.ts';
import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { budgetsCovering, isMovable, isProvisionable } from '../../model/cluster/pods.ts';
import type { Facts } from '../../model/facts.ts';
import type { PlanInput } from '../../model/plan.ts';
import type { ClusterView } from './cluster-view.ts';
import { blockedPods, forcedOffTime, isImminent } from './departures.ts';
import { inFlightNodes } from './in-flight.ts';
import { planOptionsOf } from './pools.ts';

/** Pending pods, and those about to lose their node, so that capacity is on its way before they are evicted. */
export function podsToPlace(facts: Facts, view: ClusterView): Pod[] {
  const blocked = blockedOnLeavingNodes(facts, view);
  return facts.snapshot.cluster.pods.filter((pod) => {
    if (pod.nodeName === undefined) return isProvisionable(pod);
    // Whoever removes another owner's node sees to its pods. They are planned for once they are pending.
    return view.leaving.has(pod.nodeName) && view.claimOf.has(pod.nodeName) && isMovable(pod) && !blocked.has(pod);
  });
}

/** The pods that will stay on their draining nodes for a good while yet. */
function blockedOnLeavingNodes({ snapshot: { cluster }, now }: Facts, view: ClusterView): Set<Pod> {
  const blocked = [...podsOnLeavingNodes(cluster, view)].flatMap(([nodeName, pods]) => {
    const { deletion, move } = view.claimOf.get(nodeName) ?? {};
    // A move that has yet to drain keeps room for all its pods.
    return deletion?.forced || (move && !deletion) ? [] : blockedPods(pods, cluster, now, deletion?.deadline);
  });
  return new Set(blocked);
}

/**
 * Pods whose Node has been deleted under them, as happens to those that tolerate a drain's taint. Their successors
 * appear only once Kubernetes has collected them, about a minute later.
 */
export function orphanedPods({ nodes, pods, unreadable }: Cluster): Pod[] {
  const known = new Set([...nodes, ...unreadable.filter(({ kind }) => kind === 'Node')].map(({ name }) => name));
  return pods.filter((pod) => pod.nodeName !== undefined && !known.has(pod.nodeName) && pod.owner && isMovable(pod));
}

export function planInputFor(facts: Facts, view: ClusterView, pods: readonly Pod[]): PlanInput {
  const { pools, unusablePools, headroom, leaving } = view;
  const inFlight = inFlightNodes(facts, view, blockedNodes(facts, view));
  const options = planOptionsOf(facts.settings);
  const { cluster } = facts.snapshot;
  const stillDraining = stillDrainingNodes(facts, view, new Set(pods));
  return { cluster, pods, pools, unusablePools, headroom, leaving, stillDraining, inFlight, options };
}

/**
 * kube-scheduler counts a node in spreads and affinities until it has gone. That matters if a pod on it gets no new
 * place, or if it is still to be there when its first pods need theirs: in a move, and under a PDB.
 */
function stillDrainingNodes(
  { snapshot: { cluster }, now }: Facts,
  view: ClusterView,
  placed: ReadonlySet<Pod>,
): Set<string> {
  const stillDraining = [...podsOnLeavingNodes(cluster, view)].filter(([nodeName, pods]) => {
    const { deletion, move } = view.claimOf.get(nodeName) ?? {};
    const isHurried = deletion?.forced || pods.some((pod) => isImminent(forcedOffTime(pod, deletion?.deadline), now));
    const goesInSteps = (pod: Pod): boolean =>
      !isHurried && (move !== undefined || budgetsCovering(pod, cluster.disruptionBudgets).length > 0);
    return pods.some((pod) => isMovable(pod) && (!placed.has(pod) || goesInSteps(pod)));
  });
  return new Set(stillDraining.map(([nodeName]) => nodeName));
}

/** Leaving nodes on which every pod that needs another is held. */
function blockedNodes(facts: Facts, view: ClusterView): Set<string> {
  const blocked = blockedOnLeavingNodes(facts, view);
  const nodes = [...podsOnLeavingNodes(facts.snapshot.cluster, view)].filter(
    ([, pods]) => pods.some((pod) => blocked.has(pod)) && pods.every((pod) => blocked.has(pod) || !isMovable(pod)),
  );
  return new Set(nodes.map(([nodeName]) => nodeName));
}

function podsOnLeavingNodes({ pods }: Cluster, { leaving }: ClusterView): Map<string, Pod[]> {
  const onLeaving = leaving.size > 0 ? pods.filter(({ nodeName = '' }) => leaving.has(nodeName)) : [];
  return groupBy(onLeaving, ({ nodeName = '' }) => nodeName);
}
