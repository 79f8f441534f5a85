/** The schemas of pods and volume claims in files. */

import * as z from 'zod';
import {
  containerResources,
  count,
  fields,
  labelSelector,
  labels,
  list,
  metadata,
  nodeSelector,
  nodeTerm,
  only,
  resourceList,
  text,
} from './schema-parts.ts';

const port = z.int().min(0).max(65_535).optional();
const weight = z.int().min(1).max(100);
const policy = z.enum(['Honor', 'Ignore']).optional();
const resources = only({ requests: containerResources, limits: containerResources, claims: list(z.unknown()) });

const container = fields({
  name: text,
  resources,
  restartPolicy: text,
  ports: list(
    fields({ containerPort: port, hostPort: port, hostIP: text, protocol: z.enum(['TCP', 'UDP', 'SCTP']).optional() }),
  ),
});

const podTerm = fields({
  topologyKey: z.string().min(1),
  labelSelector,
  namespaces: list(z.string()),
  namespaceSelector: labelSelector,
  matchLabelKeys: list(z.string()),
  mismatchLabelKeys: list(z.string()),
});

const podAffinity = only({
  requiredDuringSchedulingIgnoredDuringExecution: list(podTerm),
  preferredDuringSchedulingIgnoredDuringExecution: list(fields({ weight, podAffinityTerm: podTerm })),
});

const nodeAffinity = only({
  requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
  preferredDuringSchedulingIgnoredDuringExecution: list(fields({ weight, preference: nodeTerm })),
});

const toleration = fields({
  key: text,
  operator: z.enum(['Equal', 'Exists', 'Gt', 'Lt']).optional(),
  value: text,
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute', '']).optional(),
});

const spread = fields({
  topologyKey: z.string().min(1),
  maxSkew: z.int().min(1),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
  labelSelector,
  minDomains: z.int().min(1).optional(),
  matchLabelKeys: list(z.string()),
  nodeAffinityPolicy: policy,
  nodeTaintsPolicy: policy,
});

export const accessModes = list(z.enum(['ReadWriteOnce', 'ReadWriteOncePod', 'ReadOnlyMany', 'ReadWriteMany']));
export const volumeMode = z.enum(['Filesystem', 'Block']).optional();
export const claimSpec = fields({
  volumeName: text,
  storageClassName: text,
  accessModes,
  volumeMode,
  selector: labelSelector,
  resources: z.looseObject({ requests: z.record(z.string(), z.union([z.string(), z.number()])).optional() }).optional(),
});
export const claimTemplate = fields({ metadata: metadata.optional(), spec: claimSpec.optional() });

const volume = fields({
  name: z.string(),
  persistentVolumeClaim: fields({ claimName: z.string() }).optional(),
  ephemeral: fields({ volumeClaimTemplate: claimTemplate }).optional(),
});

export const podSpec = fields({
  containers: z.array(container).min(1),
  initContainers: list(container),
  resources,
  overhead: resourceList,
  runtimeClassName: text,
  nodeName: text,
  nodeSelector: labels,
  affinity: only({ nodeAffinity, podAffinity, podAntiAffinity: podAffinity }),
  tolerations: list(toleration),
  topologySpreadConstraints: list(spread),
  hostNetwork: z.boolean().optional(),
  priority: z.int().optional(),
  priorityClassName: text,
  schedulingGates: list(z.unknown()),
  resourceClaims: list(z.unknown()),
  terminationGracePeriodSeconds: count.optional(),
  volumes: list(volume),
});

export const podTemplate = fields({ metadata: metadata.optional(), spec: podSpec });
export const runtimeClassFields = {
  overhead: fields({ podFixed: resourceList }).optional(),
  scheduling: fields({ nodeSelector: labels, tolerations: list(toleration) }).optional(),
};

export type PodSpec = z.infer<typeof podSpec>;
export type ClaimTemplate = z.infer<typeof claimTemplate>;
