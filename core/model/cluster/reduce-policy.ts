/** Reduces PodDisruptionBudgets and Namespaces to what decisions read. */

import * as z from 'zod';
import type { KubeObject } from '../../apis/kubernetes/objects.ts';
import { anyOwnAnnotations, labelSelector, metadata, namespaceOf, optionalText, readFields } from './fields.ts';
import type { DisruptionBudget, Namespace } from './model.ts';

const countOrPercent = z.union([z.number(), z.string()]).optional();

const count = z.number().optional();

const budgetSchema = z.object({
  metadata: metadata.extend({ generation: count }),
  spec: z
    .object({
      selector: labelSelector.optional(),
      minAvailable: countOrPercent,
      maxUnavailable: countOrPercent,
      unhealthyPodEvictionPolicy: optionalText,
    })
    .optional(),
  status: z
    .object({
      disruptionsAllowed: count,
      currentHealthy: count,
      desiredHealthy: count,
      expectedPods: count,
      observedGeneration: count,
    })
    .optional(),
});

/** A budget that its controller has not counted since its last change allows nothing, as in the Eviction API. */
export function reduceDisruptionBudget(raw: KubeObject): DisruptionBudget {
  const { metadata: meta, spec = {}, status = {} } = readFields(budgetSchema, raw);
  const isStale = status.observedGeneration !== undefined && status.observedGeneration < (meta.generation ?? 0);
  return {
    namespace: namespaceOf(meta),
    name: meta.name,
    annotations: anyOwnAnnotations(raw.metadata.annotations ?? {}),
    selector: spec.selector,
    minAvailable: spec.minAvailable,
    maxUnavailable: spec.maxUnavailable,
    alwaysAllowUnhealthy: spec.unhealthyPodEvictionPolicy === 'AlwaysAllow',
    disruptionsAllowed: isStale ? 0 : (status.disruptionsAllowed ?? 0),
    currentHealthy: status.currentHealthy,
    desiredHealthy: status.desiredHealthy,
    expectedPods: status.expectedPods,
  };
}

const namespaceSchema = z.object({ metadata });

/** The API server labels every namespace with its name, and selectors rely on it. A file lacks that label. */
export function reduceNamespace(raw: KubeObject): Namespace {
  const { name, labels } = readFields(namespaceSchema, raw).metadata;
  return { name, labels: { ...labels, 'kubernetes.io/metadata.name': name } };
}
