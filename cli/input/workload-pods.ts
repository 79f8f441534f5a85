/** The pods and volume claims that a workload's controller would create. */

import {
  jobPodLabels,
  statefulPodLabels,
  TEMPLATE_HASH_LABEL,
  templateHashOf,
} from '../../core/apis/kubernetes/controller-labels.ts';
import type { Labels } from '../../core/apis/kubernetes/objects.ts';
import type { Checked } from './kinds.ts';
import { claimFrom } from './volumes.ts';
import { isStatefulSet, type Workload } from './workloads.ts';

/** Whether the workload's pods differ in nothing but their names. */
export function hasIdenticalPods({ kind, spec }: Workload): boolean {
  return kind !== 'StatefulSet' && !spec.template.spec.volumes?.some(({ ephemeral }) => ephemeral);
}

/** The pod of this name that the workload's controller would create, and the claims that it would create for it. `siblings` are its pods in the input. */
export function podOf(
  workload: Workload,
  name: string,
  siblings: readonly Checked<'Pod'>[] = [],
): { pod: Checked<'Pod'>; claims: Checked<'PersistentVolumeClaim'>[] } {
  const { namespace, name: ownerName } = workload.metadata;
  const { metadata, spec } = workload.spec.template;
  const templates = isStatefulSet(workload) ? (workload.spec.volumeClaimTemplates ?? []) : [];
  const claims = templates.map((template) => claimFrom(template, namespace, `${template.metadata?.name}-${name}`));
  const claimed = claims.map((claim) => ({
    name: claim.metadata.name,
    persistentVolumeClaim: { claimName: claim.metadata.name },
  }));
  const kind = workload.kind === 'Deployment' ? 'ReplicaSet' : workload.kind;
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace,
      name,
      labels: { ...controllerLabels(workload, name, siblings), ...metadata?.labels },
      annotations: metadata?.annotations,
      ownerReferences: [{ apiVersion: workload.apiVersion, kind, name: ownerName, uid: ownerName, controller: true }],
    },
    spec: { ...spec, volumes: [...(spec.volumes ?? []), ...claimed] },
  };
  return { pod, claims };
}

function controllerLabels(
  { kind, metadata, spec }: Workload,
  podName: string,
  siblings: readonly Checked<'Pod'>[],
): Labels {
  if (kind === 'Job') return jobPodLabels(metadata.name);
  if (kind === 'StatefulSet') return statefulPodLabels(podName);
  if (kind !== 'Deployment') return {};
  // Pods that exist are taken to be of the Deployment's present revision, as in a simulation.
  const [sibling] = siblings;
  const hash = sibling ? sibling.metadata.labels?.[TEMPLATE_HASH_LABEL] : templateHashOf(spec.template);
  return hash ? { [TEMPLATE_HASH_LABEL]: hash } : {};
}
