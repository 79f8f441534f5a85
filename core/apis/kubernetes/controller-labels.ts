/** The labels that Kubernetes' workload controllers add to their pods. Selectors and `matchLabelKeys` often name them. */

import { digest } from '../../base/digest.ts';
import type { Labels } from './objects.ts';

export const TEMPLATE_HASH_LABEL = 'pod-template-hash';

interface PodTemplate {
  readonly metadata?: { readonly labels?: Labels; readonly annotations?: Labels };
  readonly spec?: unknown;
}

/** Tells revisions apart as Kubernetes' hash does, though by another function. */
export function templateHashOf({ metadata, spec }: PodTemplate): string {
  const labels = { ...metadata?.labels, [TEMPLATE_HASH_LABEL]: undefined };
  return digest([labels, metadata?.annotations, spec]).slice(0, 10);
}

export function jobPodLabels(jobName: string): Labels {
  return { 'job-name': jobName, 'batch.kubernetes.io/job-name': jobName };
}

/** `podName` ends in the pod's ordinal. */
export function statefulPodLabels(podName: string): Labels {
  const ordinal = podName.slice(podName.lastIndexOf('-') + 1);
  return { 'statefulset.kubernetes.io/pod-name': podName, 'apps.kubernetes.io/pod-index': ordinal };
}
