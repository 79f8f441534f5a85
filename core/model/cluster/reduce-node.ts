/** Reduces a Node to what decisions read. */

import * as z from 'zod';
import { ANNOTATION, TAINT } from '../../apis/kubernetes/names.ts';
import type { KubeObject } from '../../apis/kubernetes/objects.ts';
import { parseResources } from '../../apis/kubernetes/resources.ts';
import {
  labels,
  metadata,
  optionalText,
  ownAnnotations,
  readFields,
  resourceList,
  TAINT_EFFECTS,
  timeOf,
} from './fields.ts';
import type { Node } from './model.ts';

const taint = z.object({
  key: z.string(),
  value: optionalText,
  effect: z.enum(TAINT_EFFECTS),
  timeAdded: optionalText,
});

const condition = z.object({
  type: z.string(),
  // Any agent may add a condition, and the API server does not check its status.
  status: z.enum(['True', 'False', 'Unknown']).catch('Unknown'),
  lastTransitionTime: optionalText,
});

const nodeSchema = z.object({
  metadata: metadata.extend({ annotations: labels.optional(), finalizers: z.array(z.string()).optional() }),
  spec: z
    .object({ providerID: optionalText, unschedulable: z.boolean().optional(), taints: z.array(taint).optional() })
    .optional(),
  status: z
    .object({
      capacity: resourceList.optional(),
      allocatable: resourceList.optional(),
      conditions: z.array(condition).optional(),
    })
    .optional(),
});

/** Throws if the node cannot be read. */
export function reduceNode(raw: KubeObject): Node {
  const { metadata: meta, spec = {}, status = {} } = readFields(nodeSchema, raw);
  return {
    name: meta.name,
    uid: meta.uid ?? meta.name,
    instanceId: instanceIdOf(spec.providerID),
    labels: meta.labels ?? {},
    annotations: ownAnnotations(meta.annotations),
    finalizers: meta.finalizers ?? [],
    ...restrictionsOf(spec, meta.annotations?.[ANNOTATION.cordoned]),
    capacity: parseResources(status.capacity ?? status.allocatable),
    allocatable: parseResources(status.allocatable ?? status.capacity),
    conditions: status.conditions ?? [],
    createdAt: timeOf(meta.creationTimestamp) ?? 0,
    deletedAt: timeOf(meta.deletionTimestamp),
  };
}

/**
 * tenon briefly cordons a new node while its DaemonSets start. That is read as its steering taint, not as a user's
 * cordon.
 */
function restrictionsOf(
  { taints = [], unschedulable = false }: { readonly taints?: Node['taints']; readonly unschedulable?: boolean },
  cordonedFor: string | undefined,
): Pick<Node, 'taints' | 'cordoned'> {
  if (cordonedFor === undefined) return { taints, cordoned: unschedulable };
  const others = taints.filter(({ key }) => key !== TAINT.cordoned.key);
  return { taints: [...others, { ...TAINT.steering, value: cordonedFor }], cordoned: false };
}

const withProviderId = z.object({ spec: z.object({ providerID: z.string() }) });

/** Works too for a Node whose other fields cannot be read. */
export function instanceOfNode(raw: KubeObject): string | undefined {
  return instanceIdOf(withProviderId.safeParse(raw).data?.spec.providerID);
}

/** Reads `aws:///us-east-1a/i-0123`. Fargate's and other providers' IDs name no instance. */
export function instanceIdOf(providerId: string | undefined): string | undefined {
  return providerId?.match(/^aws:\/\/.*\/(i-[^/]+)$/)?.[1];
}
