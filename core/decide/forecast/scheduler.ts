/** Only a new node is kept for its planned pods. Among the nodes that exist, kube-scheduler chooses for itself. */

import { groupBy } from '../../base/collections.ts';
import type { Node, Pod } from '../../model/cluster/model.ts';
import type { Placement, PlanInput } from '../../model/plan.ts';
import { simulateScheduler } from '../consolidation/scheduler-model.ts';

/** The scheduler model takes pods by the node that they leave. This stands in for that of pending pods. */
const NO_NODE: Node = {
  name: '',
  uid: '',
  labels: {},
  annotations: {},
  finalizers: [],
  taints: [],
  cordoned: false,
  capacity: {},
  allocatable: {},
  conditions: [],
  createdAt: 0,
};

/**
 * Where kube-scheduler would most likely bind these pods, which are pending or on leaving nodes, if it kept off the
 * `avoided` nodes. Undefined if it might leave one without a node.
 */
export function likelyPlacements(
  base: PlanInput,
  pods: readonly Pod[],
  avoided: readonly string[] = [],
): readonly Placement[] | undefined {
  if (pods.length === 0) return [];
  const nodes = new Map<string | undefined, Node>(base.cluster.nodes.map((node) => [node.name, node]));
  const sources = [...groupBy(pods, ({ nodeName }) => nodeName)].map(([name, own]) => ({
    node: nodes.get(name) ?? NO_NODE,
    nodePool: '',
    charge: {},
    pods: own,
  }));
  // A node that is still starting may never arrive, so no pod is counted on to go there.
  const closed = new Set([...avoided, ...base.inFlight.flatMap(({ nodeName }) => nodeName ?? [])]);
  const { placements, stranded } = simulateScheduler({ ...base, pods: [], inFlight: [], closed }, sources, []);
  return stranded ? undefined : placements;
}
