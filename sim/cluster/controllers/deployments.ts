import { TEMPLATE_HASH_LABEL, templateHashOf } from '../../../core/apis/kubernetes/controller-labels.ts';
import type { KubeObject } from '../../../core/apis/kubernetes/objects.ts';
import { memo } from '../../../core/base/memo.ts';
import type { ApiServer } from '../api-server.ts';
import { type PodTemplate, scaledAmount, type Workload } from '../objects.ts';
import { referenceTo } from './new-pods.ts';
import { runController } from './work-queue.ts';

const hashes = new WeakMap<PodTemplate, string>();

const replicasOf = (workload: Workload): number => workload.spec?.replicas ?? 1;
const readyOf = (set: Workload): number => Math.min(replicasOf(set), set.status?.readyReplicas ?? 0);
const sum = (sets: readonly Workload[], count: (set: Workload) => number): number =>
  sets.reduce((total, set) => total + count(set), 0);

export function runDeployments(api: ApiServer): void {
  runController(api, 'Deployment', 'ReplicaSet', (deployment) => {
    const sets = api.owned(deployment, 'ReplicaSet');
    const current = sets.find((set) => templateHash(set) === templateHash(deployment));
    if (!current) {
      api.apply(replicaSetFor(deployment, `${deployment.metadata.name}-${templateHash(deployment)}`, 0));
      return;
    }
    const old = sets.filter((set) => set !== current);
    const scale = (set: Workload, replicas: number): void => void api.merge(set, { spec: { replicas } });
    if (deployment.spec?.strategy?.type === 'Recreate') {
      for (const set of old) scale(set, 0);
      if (sum(old, (set) => set.status?.replicas ?? 0) === 0) scale(current, replicasOf(deployment));
    } else {
      roll(deployment, current, old, scale);
    }
    const status = { replicas: sum(sets, (set) => set.status?.replicas ?? 0), readyReplicas: sum(sets, readyOf) };
    api.merge(deployment, { status });
  });
}

export function replicaSetFor(deployment: Workload, name: string, replicas: number): KubeObject {
  const { template, selector } = deployment.spec ?? {};
  const labels = {
    ...template?.metadata?.labels,
    [TEMPLATE_HASH_LABEL]: name.slice(deployment.metadata.name.length + 1),
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name, namespace: deployment.metadata.namespace, labels, ownerReferences: [referenceTo(deployment)] },
    spec: {
      replicas,
      selector: {
        ...selector,
        matchLabels: { ...selector?.matchLabels, [TEMPLATE_HASH_LABEL]: labels[TEMPLATE_HASH_LABEL] },
      },
      template: { ...template, metadata: { ...template?.metadata, labels } },
    },
  };
}

/** One step of a rolling update: grow the new set as far as the surge allows, and shrink the old as availability does. */
function roll(
  deployment: Workload,
  current: Workload,
  old: readonly Workload[],
  scale: (set: Workload, replicas: number) => void,
): void {
  const wanted = replicasOf(deployment);
  const { maxSurge = '25%', maxUnavailable = '25%' } = deployment.spec?.strategy?.rollingUpdate ?? {};
  const surge = scaledAmount(maxSurge, wanted, Math.ceil);
  const unavailable = scaledAmount(maxUnavailable, wanted, Math.floor) || (surge === 0 ? 1 : 0);
  const oldCount = sum(old, replicasOf);
  scale(current, Math.min(wanted, Math.max(replicasOf(current), wanted + surge - oldCount)));

  let spare = oldCount + readyOf(current) - (wanted - unavailable);
  for (const set of old.toSorted((a, b) => readyOf(a) - readyOf(b))) {
    const removed = Math.max(0, Math.min(spare, replicasOf(set)));
    scale(set, replicasOf(set) - removed);
    spare -= removed;
  }
}

function templateHash({ spec }: Workload): string {
  const template = spec?.template ?? {};
  return memo(hashes, template, () => templateHashOf(template));
}
