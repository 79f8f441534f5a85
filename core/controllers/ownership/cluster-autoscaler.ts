/**
 * Cluster Autoscaler and tenon never remove each other's nodes, so neither has to yield. But both add a node for a
 * pod that either could serve, which is worth a warning.
 */

import { selection } from '../../base/list-index.ts';
import { HOUR_MS } from '../../base/time.ts';
import type { ClusterView } from '../../decide/provisioning/cluster-view.ts';
import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import { reduceBoundPod } from '../../model/cluster/reduce-pod.ts';
import type { Facts } from '../../model/facts.ts';
import type { Context } from '../../ports/context.ts';
import type { Kube } from '../../ports/kube.ts';
import { recordEvents } from '../../providers/kube/events.ts';
import { listAll } from '../../providers/kube/reads.ts';
import { ensureAutoscaler } from './resume.ts';

/** As its Helm chart and its example manifests label its pods. */
const LABEL_KEYS = ['app.kubernetes.io/name', 'app', 'k8s-app'];
const NAMES = ['cluster-autoscaler', 'aws-cluster-autoscaler', 'aws-cluster-autoscaler-chart'];

interface ClusterAutoscaler {
  readonly pod: Pod;
  readonly problem: string;
  readonly fix: string;
}

const readyAmong = selection(
  ({ ready, labels }: Pod) => ready && LABEL_KEYS.some((key) => NAMES.includes(labels[key] ?? '')),
);

function clusterAutoscalerIn({ pods }: Pick<Cluster, 'pods'>): ClusterAutoscaler | undefined {
  const [pod] = readyAmong(pods);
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

/** For each sweep: takes over if Karpenter has gone, and warns of a Cluster Autoscaler. */
export async function checkOtherAutoscalers(context: Context, facts: Facts, { pools }: ClusterView): Promise<void> {
  await ensureAutoscaler(context, facts, pools);
  const found = facts.mode === 'active' && pools.length > 0 && clusterAutoscalerIn(facts.snapshot.cluster);
  if (!found) return;
  const { namespace, name, uid } = found.pod;
  const about = { kind: 'Pod', namespace, name, uid } as const;
  const message = `${found.problem}. Fix: ${found.fix}.`;
  await recordEvents(context, [{ about, type: 'Warning', reason: 'TwoAutoscalers', message, quietMs: HOUR_MS }]);
}
