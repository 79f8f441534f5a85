/** Reduces volumes, their claims and classes, CSINodes and VolumeAttachments to what decisions read. */

import * as z from 'zod';
import { LABEL, LABEL_ALIASES } from '../../apis/kubernetes/names.ts';
import type { KubeObject, Labels, NodeSelectorTerm, Requirement } from '../../apis/kubernetes/objects.ts';
import { parseQuantity } from '../../apis/kubernetes/quantity.ts';
import { labelSelector, metadata, namespaceOf, nodeSelectorTerm, optionalText, readFields, timeOf } from './fields.ts';
import type { AttachLimits, AvailableVolume, StorageClass, Volume, VolumeAttachment, VolumeClaim } from './model.ts';
import { attachesOnce, EBS_DRIVER } from './volume-matching.ts';

const IN_TREE_EBS = 'kubernetes.io/aws-ebs';
const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const BETA_DOMAIN = 'failure-domain.beta.kubernetes.io/';
const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const BETA_DEFAULT_CLASS = 'storageclass.beta.kubernetes.io/is-default-class';
const LEGACY_CLASS = 'volume.beta.kubernetes.io/storage-class';

const present = z.object({}).optional();

const accessModes = z.array(z.string()).optional();
const storage = z.object({ storage: z.union([z.string(), z.number()]).optional() }).optional();
const phased = z.object({ phase: optionalText }).optional();

const claimSchema = z.object({
  metadata: metadata.extend({
    annotations: z
      .object({ [BIND_COMPLETED]: optionalText, [LEGACY_CLASS]: optionalText, [SELECTED_NODE]: optionalText })
      .optional(),
  }),
  spec: z
    .object({
      volumeName: optionalText,
      storageClassName: optionalText,
      accessModes,
      volumeMode: optionalText,
      selector: labelSelector.optional(),
      resources: z.object({ requests: storage }).optional(),
    })
    .optional(),
  status: phased,
});

export function reduceVolumeClaim(raw: KubeObject): VolumeClaim {
  const { metadata: meta, spec = {}, status } = readFields(claimSchema, raw);
  return {
    namespace: namespaceOf(meta),
    name: meta.name,
    volumeName: spec.volumeName || undefined,
    storageClassName: (meta.annotations?.[LEGACY_CLASS] ?? spec.storageClassName) || undefined,
    accessModes: spec.accessModes,
    bytes: parseQuantity(spec.resources?.requests?.storage ?? ''),
    block: spec.volumeMode === 'Block' || undefined,
    selector: spec.selector,
    selectedNode: spec.volumeName ? undefined : meta.annotations?.[SELECTED_NODE],
    bindCompleted: meta.annotations?.[BIND_COMPLETED] !== undefined,
    lost: status?.phase === 'Lost',
    deleting: Boolean(meta.deletionTimestamp),
  };
}

const volumeSchema = z.object({
  metadata: metadata.extend({ annotations: z.object({ [LEGACY_CLASS]: optionalText }).optional() }),
  spec: z.object({
    csi: z.object({ driver: z.string() }).optional(),
    awsElasticBlockStore: present,
    nfs: present,
    nodeAffinity: z
      .object({ required: z.object({ nodeSelectorTerms: z.array(nodeSelectorTerm) }).optional() })
      .optional(),
    storageClassName: optionalText,
    accessModes,
    volumeMode: optionalText,
    capacity: storage,
    claimRef: z.object({ namespace: optionalText, name: optionalText }).optional(),
  }),
  status: phased,
});

export function reduceVolume(raw: KubeObject): Volume {
  const volume = readFields(volumeSchema, raw);
  const { metadata: meta, spec, status } = volume;
  const driver = spec.awsElasticBlockStore ? EBS_DRIVER : spec.csi?.driver;
  return {
    name: meta.name,
    driver,
    nodeTerms: withinZones(spec.nodeAffinity?.required?.nodeSelectorTerms ?? [], meta.labels ?? {}),
    attachesOnce: (!spec.nfs && attachesOnce(spec.accessModes, driver)) || undefined,
    available: (status?.phase ?? 'Available') === 'Available' ? availableOf(volume) : undefined,
    deleting: Boolean(meta.deletionTimestamp),
  };
}

function availableOf({ metadata: meta, spec }: z.output<typeof volumeSchema>): AvailableVolume {
  return {
    storageClassName: (meta.annotations?.[LEGACY_CLASS] ?? spec.storageClassName) || undefined,
    bytes: parseQuantity(spec.capacity?.storage ?? 0) ?? 0,
    accessModes: spec.accessModes ?? [],
    block: spec.volumeMode === 'Block' || undefined,
    labels: meta.labels ?? {},
    reservedFor: spec.claimRef && `${namespaceOf(spec.claimRef)}/${spec.claimRef.name}`,
  };
}

/** kube-scheduler holds a volume to the zones in its labels, several of which are joined by `__`. A zone implies its region. */
function withinZones(terms: readonly NodeSelectorTerm[], labels: Labels): readonly NodeSelectorTerm[] {
  const requiring = (key: string): Requirement[] =>
    Object.entries(labels)
      .filter(([written]) => written === key || (written.startsWith(BETA_DOMAIN) && LABEL_ALIASES.get(written) === key))
      .map(([, list]): Requirement => ({ key, operator: 'In', values: list.split('__').map((value) => value.trim()) }))
      // As in kube-scheduler, a list with an empty member is ignored.
      .filter(({ values }) => !values?.includes(''));
  const zones = requiring(LABEL.zone);
  const required = zones.length > 0 ? zones : requiring(LABEL.region);
  if (required.length === 0) return terms;
  if (terms.length === 0) return [{ matchExpressions: required }];
  return terms.map((term) => ({ ...term, matchExpressions: [...(term.matchExpressions ?? []), ...required] }));
}

const topologyTerm = z.object({
  matchLabelExpressions: z.array(z.object({ key: z.string(), values: z.array(z.string()) })).default([]),
});

const storageClassSchema = z.object({
  metadata: metadata.extend({
    annotations: z.object({ [DEFAULT_CLASS]: optionalText, [BETA_DEFAULT_CLASS]: optionalText }).optional(),
  }),
  provisioner: z.string(),
  volumeBindingMode: optionalText,
  allowedTopologies: z.array(topologyTerm).default([]),
});

export function reduceStorageClass(raw: KubeObject): StorageClass {
  const { metadata: meta, provisioner, volumeBindingMode, allowedTopologies } = readFields(storageClassSchema, raw);
  return {
    name: meta.name,
    driver: provisioner === IN_TREE_EBS ? EBS_DRIVER : provisioner,
    waitsForConsumer: volumeBindingMode === 'WaitForFirstConsumer',
    defaultSince: Object.values(meta.annotations ?? {}).includes('true')
      ? (timeOf(meta.creationTimestamp) ?? 0)
      : undefined,
    nodeTerms: allowedTopologies.map(({ matchLabelExpressions }) => ({
      matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: 'In', values })),
    })),
  };
}

const driver = z.object({ name: z.string(), allocatable: z.object({ count: z.number().optional() }).optional() });
const csiNodeSchema = z.object({ metadata, spec: z.object({ drivers: z.array(driver).nullish() }).optional() });

export function reduceAttachLimits(raw: KubeObject): AttachLimits {
  const { metadata: meta, spec } = readFields(csiNodeSchema, raw);
  const limits = (spec?.drivers ?? []).flatMap(({ name, allocatable }) =>
    allocatable?.count === undefined ? [] : [[name, allocatable.count] as const],
  );
  return { name: meta.name, byDriver: Object.fromEntries(limits) };
}

const attachmentSchema = z.object({
  metadata,
  spec: z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: optionalText }).optional() }),
});

export function reduceVolumeAttachment(raw: KubeObject): VolumeAttachment {
  const { metadata: meta, spec } = readFields(attachmentSchema, raw);
  return { name: meta.name, nodeName: spec.nodeName, volumeName: spec.source?.persistentVolumeName };
}
