/** Decides which planned nodes are reserved for their pods. `lifecycle` applies and lifts the taint. */

import type { Cluster } from '../cluster/model.ts';
import { podId } from '../cluster/pods.ts';
import { isTrue } from '../kubernetes/conditions.ts';
import { TAINT } from '../kubernetes/names.ts';
import { tolerates } from '../kubernetes/taints.ts';
import type { NodePool } from '../manifests/node-pool.ts';
import type { PlannedNode } from '../scheduling/model.ts';
import type { Parts } from '../state/orders.ts';

export function steeringFor(node: PlannedNode, pool: NodePool, cluster: Cluster): Parts['STEERING'] | undefined {
  // An evicted pod's successor reaches the scheduler before it can be given the toleration.
  if (node.pods.some(({ nodeName }) => nodeName !== undefined)) return undefined;
  const daemonSets = cluster.daemonSets.filter((daemonSet) => node.daemonSets.includes(podId(daemonSet)));
  const tolerant = daemonSets.filter(({ shape }) => tolerates(shape.tolerations, TAINT.reserved));
  const late = daemonSets.filter((daemonSet) => !tolerant.includes(daemonSet));

  // Any of the late ones may be the device plugin, or the agent that removes a startup taint, if it tolerates that.
  const { startupTaints = [] } = pool.spec.template.spec;
  const needsDevices = Object.keys(node.requests).some((resource) => resource.includes('/'));
  const mayBeNeeded = late.some(
    ({ shape }) => needsDevices || startupTaints.some((taint) => tolerates(shape.tolerations, taint)),
  );
  if (mayBeNeeded) return undefined;
  return {
    pods: node.pods.map(({ namespace, name, uid }) => ({ namespace, name, uid })),
    tolerantDaemonSets: tolerant.map(podId),
    hasLateDaemonSets: late.length > 0,
    clusterHadReadyNode: cluster.nodes.some(({ conditions }) => isTrue(conditions, 'Ready')),
  };
}
