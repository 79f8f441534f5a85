/** The kinds that pods' rules refer to: PodDisruptionBudgets and Namespaces. */

import * as z from 'zod';
import type { KubeObject } from '../kubernetes/objects.ts';
import { anyOwnAnnotations, labelSelector, metadata, namespaceOf, optionalText, readFields } from './fields.ts';
import type { DisruptionBudget, Namespace } from './model.ts';

const countOrPercent = z.union([z.number(), z.string()]).optional();

const budgetSchema = z.object({
  metadata,
  spec: z
    .object({
      selector: labelSelector.optional(),
      minAvailable: countOrPercent,
      maxUnavailable: countOrPercent,
      unhealthyPodEvictionPolicy: optionalText,
    })
    .optional(),
  status: z.object({ disruptionsAllowed: z.number().optional() }).optional(),
});

/** A budget that its controller has not counted yet allows nothing, as in the Eviction API. */
export function reduceDisruptionBudget(raw: KubeObject): DisruptionBudget {
  const { metadata: meta, spec = {}, status } = readFields(budgetSchema, raw);
  return {
    namespace: namespaceOf(meta),
    name: meta.name,
    annotations: anyOwnAnnotations(raw.metadata.annotations ?? {}),
    selector: spec.selector,
    minAvailable: spec.minAvailable,
    maxUnavailable: spec.maxUnavailable,
    alwaysAllowUnhealthy: spec.unhealthyPodEvictionPolicy === 'AlwaysAllow',
    disruptionsAllowed: status?.disruptionsAllowed ?? 0,
  };
}

const namespaceSchema = z.object({ metadata });

/** The API server labels every namespace with its name, and selectors rely on it. A file lacks that label. */
export function reduceNamespace(raw: KubeObject): Namespace {
  const { name, labels } = readFields(namespaceSchema, raw).metadata;
  return { name, labels: { ...labels, 'kubernetes.io/metadata.name': name } };
}
