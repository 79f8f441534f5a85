/** What the controllers, EC2 and Kubernetes would make of a decision, as pure changes to the facts that take no time. */

import { groupBy } from '../../base/collections.ts';
import type { Claim } from '../../model/claim.ts';
import type { Cluster, DisruptionBudget, Pod } from '../../model/cluster/model.ts';
import { budgetsCovering, podId } from '../../model/cluster/pods.ts';
import type { DisruptionFacts } from '../../model/facts.ts';
import type { Placement, PlannedNode, Pool } from '../../model/plan.ts';
import { inFlightNodeOf } from '../consolidation/planned-nodes.ts';
import { changedCluster } from '../consolidation/projection.ts';
import { claimFor, withClaims } from './facts.ts';

export interface NamedNode {
  readonly name: string;
  readonly node: PlannedNode;
}

export type Binding = Pick<Placement, 'pod' | 'target'>;

/** Each joins as its cheapest option, with its claim and its DaemonSet pods. Its planned pods are not bound. */
export function launchNodes(
  facts: DisruptionFacts,
  launches: readonly NamedNode[],
  pools: readonly Pool[],
): DisruptionFacts {
  if (launches.length === 0) return facts;
  const { cluster } = facts.snapshot;
  const added = launches.map(({ name, node }) => inFlightNodeOf(name, node, pools));
  const joined = changedCluster({ ...cluster, nodes: [], pods: [] }, { removed: new Set(), added, placements: [] });
  const claims = joined.nodes.map((node) => claimFor(node, facts, pools));
  const nodes = joined.nodes.map((node, index) => ({ ...node, instanceId: claims[index]?.instance?.id }));
  const next = withCluster(facts, { nodes: [...cluster.nodes, ...nodes], pods: [...cluster.pods, ...joined.pods] });
  return withClaims(next, [...facts.claims, ...claims]);
}

/** A pending pod becomes Ready. An evicted one stands for its successor, which is as healthy as it was. */
export function bindPods(facts: DisruptionFacts, bindings: readonly Binding[]): DisruptionFacts {
  const bound = bindings.map(({ pod, target }) => {
    const ready = pod.ready || pod.nodeName === undefined;
    return { ...pod, nodeName: target, unschedulable: false, deletedAt: undefined, ready };
  });
  return withPods(facts, bound);
}

/** Each stands for its successor, which waits for a node. */
export function evictPods(facts: DisruptionFacts, pods: readonly Pod[]): DisruptionFacts {
  const pending = { nodeName: undefined, unschedulable: true, deletedAt: undefined, ready: false };
  return withPods(
    facts,
    pods.map((pod) => ({ ...pod, ...pending })),
  );
}

/** Their claims, and whatever pods are still on them, go too. */
export function removeNodes(facts: DisruptionFacts, removed: ReadonlySet<string>): DisruptionFacts {
  if (removed.size === 0) return facts;
  const { nodes, pods } = facts.snapshot.cluster;
  const next = withCluster(facts, {
    nodes: nodes.filter(({ name }) => !removed.has(name)),
    pods: pods.filter(({ nodeName = '' }) => !removed.has(nodeName)),
  });
  return withClaims(
    next,
    facts.claims.filter(({ name }) => !removed.has(name)),
  );
}

/** Each takes the place of the claim of its name. */
export function updateClaims(facts: DisruptionFacts, changed: readonly Claim[]): DisruptionFacts {
  if (changed.length === 0) return facts;
  const byName = new Map(changed.map((claim) => [claim.name, claim]));
  return withClaims(
    facts,
    facts.claims.map((claim) => byName.get(claim.name) ?? claim),
  );
}

function withCluster(facts: DisruptionFacts, changes: Partial<Cluster>): DisruptionFacts {
  return { ...facts, snapshot: { ...facts.snapshot, cluster: { ...facts.snapshot.cluster, ...changes } } };
}

/** Each takes the place of the pod of its name, and the PDBs follow. */
function withPods(facts: DisruptionFacts, changed: readonly Pod[]): DisruptionFacts {
  if (changed.length === 0) return facts;
  const { cluster } = facts.snapshot;
  const byId = new Map(changed.map((pod) => [podId(pod), pod]));
  const pods = cluster.pods.map((pod) => byId.get(podId(pod)) ?? pod);
  const flipped = pods.filter(({ ready }, index) => ready !== cluster.pods[index]?.ready);
  return withCluster(facts, { pods, disruptionBudgets: recounted(cluster.disruptionBudgets, flipped) });
}

/** `flipped` are the pods that have become Ready, or have stopped being so. */
function recounted(budgets: readonly DisruptionBudget[], flipped: readonly Pod[]): readonly DisruptionBudget[] {
  if (budgets.length === 0 || flipped.length === 0) return budgets;
  const gains = new Map<DisruptionBudget, number>();
  // Replicas share one object of labels, so their PDBs are looked up once.
  for (const alike of groupBy(flipped, ({ labels }) => labels).values()) {
    for (const pods of groupBy(alike, ({ namespace }) => namespace).values()) {
      const gain = pods.reduce((sum, { ready }) => sum + (ready ? 1 : -1), 0);
      for (const budget of pods[0] ? budgetsCovering(pods[0], budgets) : []) {
        gains.set(budget, (gains.get(budget) ?? 0) + gain);
      }
    }
  }
  return budgets.map((budget) => {
    const { desiredHealthy, currentHealthy: before } = budget;
    const gain = gains.get(budget);
    if (!gain || desiredHealthy === undefined || before === undefined) return budget;
    const currentHealthy = before + gain;
    return { ...budget, currentHealthy, disruptionsAllowed: Math.max(0, currentHealthy - desiredHealthy) };
  });
}
