import * as z from 'zod';
import type { KubeObject } from '../kubernetes/objects.ts';
import { metadata, namespaceOf, nodeSelectorTerm, optionalText, readFields } from './fields.ts';
import type { AttachLimits, StorageClass, Volume, VolumeAttachment, VolumeClaim } from './model.ts';

const EBS_DRIVER = 'ebs.csi.aws.com';
const IN_TREE_EBS = 'kubernetes.io/aws-ebs';
const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
const LEGACY_CLASS = 'volume.beta.kubernetes.io/storage-class';

const present = z.object({}).optional();

const claimSchema = z.object({
  metadata: metadata.extend({
    annotations: z.object({ [BIND_COMPLETED]: optionalText, [LEGACY_CLASS]: optionalText }).optional(),
  }),
  spec: z.object({ volumeName: optionalText, storageClassName: optionalText }).optional(),
  status: z.object({ phase: optionalText }).optional(),
});

export function reduceVolumeClaim(raw: KubeObject): VolumeClaim {
  const { metadata: meta, spec, status } = readFields(claimSchema, raw);
  return {
    namespace: namespaceOf(meta),
    name: meta.name,
    volumeName: spec?.volumeName || undefined,
    storageClassName: (meta.annotations?.[LEGACY_CLASS] ?? spec?.storageClassName) || undefined,
    bindCompleted: meta.annotations?.[BIND_COMPLETED] !== undefined,
    lost: status?.phase === 'Lost',
    deleting: Boolean(meta.deletionTimestamp),
  };
}

const volumeSchema = z.object({
  metadata,
  spec: z.object({
    csi: z.object({ driver: z.string() }).optional(),
    awsElasticBlockStore: present,
    nodeAffinity: z
      .object({ required: z.object({ nodeSelectorTerms: z.array(nodeSelectorTerm) }).optional() })
      .optional(),
  }),
});

export function reduceVolume(raw: KubeObject): Volume {
  const { metadata: meta, spec } = readFields(volumeSchema, raw);
  return {
    name: meta.name,
    driver: spec.awsElasticBlockStore ? EBS_DRIVER : spec.csi?.driver,
    nodeTerms: spec.nodeAffinity?.required?.nodeSelectorTerms ?? [],
    deleting: Boolean(meta.deletionTimestamp),
  };
}

const topologyTerm = z.object({
  matchLabelExpressions: z.array(z.object({ key: z.string(), values: z.array(z.string()) })).default([]),
});

const storageClassSchema = z.object({
  metadata,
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
