/**
 * Cluster Autoscaler and tenon never remove each other's nodes, so neither has to yield. But both add a node for a
 * pod that either could serve, which is worth a warning.
 */

import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import { reduceBoundPod } from '../../model/cluster/reduce-pod.ts';
import type { Kube } from '../../ports/kube.ts';
import { listAll } from '../../providers/kube/reads.ts';

/** As its Helm chart and its example manifests label its pods. */
const LABEL_KEYS = ['app.kubernetes.io/name', 'app', 'k8s-app'];
const NAMES = ['cluster-autoscaler', 'aws-cluster-autoscaler', 'aws-cluster-autoscaler-chart'];

export interface ClusterAutoscaler {
  readonly pod: Pod;
  readonly problem: string;
  readonly fix: string;
}

export function clusterAutoscalerIn({ pods }: Pick<Cluster, 'pods'>): ClusterAutoscaler | undefined {
  const pod = pods.find(({ ready, labels }) => ready && LABEL_KEYS.some((key) => NAMES.includes(labels[key] ?? '')));
  return (
    pod && {
      pod,
      problem: `Cluster Autoscaler is running (Pod ${podId(pod)}), so it and tenon may each add a node for the same pod`,
      fix: 'scale it to zero, or keep its node groups for pods that no NodePool takes',
    }
  );
}

/** Asks the API server itself. */
export async function findClusterAutoscaler(kube: Kube): Promise<ClusterAutoscaler | undefined> {
  const lists = LABEL_KEYS.map((key) => listAll(kube, { kind: 'Pod', labelSelector: `${key} in (${NAMES.join()})` }));
  return clusterAutoscalerIn({ pods: (await Promise.all(lists)).flat().map(reduceBoundPod) });
}
