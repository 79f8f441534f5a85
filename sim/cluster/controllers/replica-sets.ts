import { ANNOTATION } from '../../../core/apis/kubernetes/names.ts';
import { groupBy } from '../../../core/base/collections.ts';
import type { ApiServer } from '../api-server.ts';
import { controllerOf, isActive, isReady, type PodObject } from '../objects.ts';
import type { PodMaker } from './new-pods.ts';
import { runController } from './work-queue.ts';

export function runReplicaSets(api: ApiServer, podMaker: PodMaker): void {
  runController(api, 'ReplicaSet', 'Pod', (replicaSet) => {
    const { metadata, spec } = replicaSet;
    const pods = api.owned(replicaSet, 'Pod').filter(isActive);
    const wanted = spec?.replicas ?? 1;
    const prefix = controllerOf(replicaSet)?.name ?? metadata.name;
    for (let count = pods.length; count < wanted; count++) {
      podMaker.create(replicaSet, spec?.template, podMaker.nextName(metadata.namespace, prefix));
    }
    if (pods.length > wanted) for (const pod of inDeletionOrder(pods).slice(0, pods.length - wanted)) api.delete(pod);
    api.merge(replicaSet, { status: { replicas: pods.length, readyReplicas: pods.filter(isReady).length } });
  });
}

/** Kubernetes' order: unbound, then unready, then cheapest to delete, then most crowded, then newest. */
function inDeletionOrder(pods: readonly PodObject[]): PodObject[] {
  const byNode = groupBy(pods, (pod) => pod.spec.nodeName);
  const cost = (pod: PodObject): number => Number(pod.metadata.annotations?.[ANNOTATION.deletionCost]) || 0;
  const crowd = (pod: PodObject): number => byNode.get(pod.spec.nodeName)?.length ?? 0;
  const progress = (pod: PodObject): number => Number(pod.spec.nodeName !== undefined) + Number(isReady(pod));
  return pods.toReversed().sort((a, b) => progress(a) - progress(b) || cost(a) - cost(b) || crowd(b) - crowd(a));
}
