import { statefulPodLabels } from '../../../core/apis/kubernetes/controller-labels.ts';
import type { ApiServer } from '../api-server.ts';
import { isActive, isFinished, isReady, keyOf, type Workload } from '../objects.ts';
import { type PodMaker, withLabels } from './new-pods.ts';
import { runController } from './work-queue.ts';

/** A changed template reaches a pod only when something else replaces it, as under the `OnDelete` strategy. */
export function runStatefulSets(api: ApiServer, podMaker: PodMaker): void {
  runController(api, 'StatefulSet', 'Pod', (set) => {
    const { namespace, name } = set.metadata;
    const start = set.spec?.ordinals?.start ?? 0;
    const end = start + (set.spec?.replicas ?? 1);
    const inOrder = set.spec?.podManagementPolicy !== 'Parallel';
    for (let ordinal = start; ordinal < end; ordinal++) {
      const pod = api.get('Pod', keyOf({ namespace, name: `${name}-${ordinal}` }));
      if (!pod) createPod(api, podMaker, set, ordinal);
      else if (isFinished(pod)) api.delete(pod);
      if (inOrder && !(pod && isReady(pod) && isActive(pod))) return;
    }
    const ordinalOf = (podName: string): number => Number(podName.slice(name.length + 1));
    const surplus = api
      .owned(set, 'Pod')
      .filter(({ metadata }) => ordinalOf(metadata.name) < start || ordinalOf(metadata.name) >= end);
    surplus.sort((a, b) => ordinalOf(b.metadata.name) - ordinalOf(a.metadata.name));
    for (const pod of (inOrder ? surplus.slice(0, 1) : surplus).filter(isActive)) api.delete(pod);
  });
}

function createPod(api: ApiServer, podMaker: PodMaker, set: Workload, ordinal: number): void {
  const { namespace } = set.metadata;
  const podName = `${set.metadata.name}-${ordinal}`;
  const { template, volumeClaimTemplates = [] } = set.spec ?? {};
  const claimed = volumeClaimTemplates.map(({ metadata: { name }, spec }) => {
    const metadata = { namespace, name: `${name}-${podName}` };
    const kind = 'PersistentVolumeClaim';
    if (!api.get(kind, keyOf(metadata))) api.apply({ apiVersion: 'v1', kind, metadata, spec });
    return { name, persistentVolumeClaim: { claimName: metadata.name } };
  });
  const volumes = [...claimed, ...(template?.spec?.volumes ?? [])];
  const labelled = withLabels(template, statefulPodLabels(podName));
  podMaker.create(set, { ...labelled, spec: { ...template?.spec, volumes } }, podName);
}
