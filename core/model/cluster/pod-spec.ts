/** The part of a pod's spec that decides where it can run. It has no place for `env`, commands or images. */

import * as z from 'zod';
import { labelSelector, labels, nodeSelectorTerm, optionalText, resourceList, TAINT_EFFECTS } from './fields.ts';

const names = z.array(z.string()).optional();
const named = z.array(z.object({ name: z.string() })).optional();
const resources = z.object({ requests: resourceList.optional(), limits: resourceList.optional(), claims: named });

const port = z.object({
  containerPort: z.number().optional(),
  hostPort: z.number().optional(),
  hostIP: optionalText,
  protocol: optionalText,
});

const container = z.object({
  name: optionalText,
  restartPolicy: optionalText,
  resources: resources.optional(),
  ports: z.array(port).optional(),
});

const podAffinityTerm = z.object({
  topologyKey: z.string(),
  labelSelector: labelSelector.optional(),
  namespaces: names,
  namespaceSelector: labelSelector.optional(),
  matchLabelKeys: names,
  mismatchLabelKeys: names,
});

const podAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(podAffinityTerm).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ weight: z.number(), podAffinityTerm }))
    .optional(),
});

const nodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.object({ nodeSelectorTerms: z.array(nodeSelectorTerm) }).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ weight: z.number(), preference: nodeSelectorTerm }))
    .optional(),
});

export const toleration = z.object({
  key: optionalText,
  operator: z.enum(['', 'Equal', 'Exists', 'Gt', 'Lt']).optional(),
  value: optionalText,
  effect: z.enum(['', ...TAINT_EFFECTS]).optional(),
  tolerationSeconds: z.number().optional(),
});

const inclusionPolicy = z.enum(['Honor', 'Ignore']).optional();

const spreadConstraint = z.object({
  topologyKey: z.string(),
  maxSkew: z.number().min(1),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']).default('DoNotSchedule'),
  labelSelector: labelSelector.optional(),
  minDomains: z.number().optional(),
  matchLabelKeys: names,
  nodeAffinityPolicy: inclusionPolicy,
  nodeTaintsPolicy: inclusionPolicy,
});

export const podSpec = z.object({
  containers: z.array(container).optional(),
  initContainers: z.array(container).optional(),
  resources: resources.optional(),
  overhead: resourceList.optional(),
  resourceClaims: named,
  hostNetwork: z.boolean().optional(),
  nodeSelector: labels.optional(),
  affinity: z
    .object({
      nodeAffinity: nodeAffinity.optional(),
      podAffinity: podAffinity.optional(),
      podAntiAffinity: podAffinity.optional(),
    })
    .optional(),
  tolerations: z.array(toleration).optional(),
  topologySpreadConstraints: z.array(spreadConstraint).optional(),
  priority: z.number().optional(),
  priorityClassName: optionalText,
  terminationGracePeriodSeconds: z.number().optional(),
});

export const containerStatus = z.object({
  name: z.string(),
  resources: z.object({ requests: resourceList.optional() }).optional(),
  allocatedResources: resourceList.optional(),
});

export type PodSpec = z.output<typeof podSpec>;
export type Container = z.output<typeof container>;
export type ContainerStatus = z.output<typeof containerStatus>;

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === 'Always';
}
