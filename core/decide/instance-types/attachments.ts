/** How many EBS volumes a type has room for, before a node of it exists to report that in its CSINode. */

import type { NodeClass } from '../../apis/manifests/node-class.ts';
import { type InstanceRecord, lineageOf } from '../../model/instance-record.ts';
import { blockDeviceMappings } from './disks.ts';

/** EC2's limit for a type, which counts the root volume. */
interface AttachmentLimit {
  readonly attachments: number;
  /** Each network interface after the first takes one of them. */
  readonly shared: boolean;
}

const XEN: AttachmentLimit = { attachments: 39, shared: false };
const LEAST_DEDICATED: AttachmentLimit = { attachments: 32, shared: false };
/** With no instance store and no accelerator. */
const USUAL_SHARED = 27;
/** EC2 calls the limits of some newer metal types shared, though they are dedicated. No shared limit is above this. */
const MOST_SHARED = 31;
/** The Graviton 3 families are of the seventh generation, and still share. */
const GRAVITON_3 = /^[a-z]+7g/;

/** Attachments that go to devices which a catalog's record does not show. */
const UNLISTED_DEVICES: Readonly<Record<string, number>> = { 'g5.48xlarge': 2, 'vt1.3xlarge': 2, 'vt1.6xlarge': 4 };

/** Reads the class once, and gives the function to call for each type. */
export function attachmentsUnder(nodeClass: NodeClass): (record: InstanceRecord) => number {
  const ownVolumes = Math.max(1, blockDeviceMappings(nodeClass).length);
  const ownInterfaces = nodeClass.spec.networkInterfaces?.length ?? 0;
  return (record) => {
    const { attachments, shared } = attachmentLimitOf(record);
    const { MaximumNetworkInterfaces: most, Ipv4AddressesPerInterface: addresses } = record.NetworkInfo;
    // The VPC CNI attaches enough interfaces for as many pods as there are volumes, and keeps one more warm.
    const forPods = Math.min(most, Math.ceil(attachments / Math.max(1, addresses - 1)) + 1);
    const interfaces = shared ? Math.max(ownInterfaces, forPods, 1) - 1 : 0;
    return Math.max(1, attachments - ownVolumes - interfaces);
  };
}

/** EC2's figure already allows for instance store and accelerators. */
export function attachmentLimitOf(record: InstanceRecord): AttachmentLimit {
  if (record.Hypervisor === 'xen') return XEN;
  const { MaximumEbsAttachments: attachments, AttachmentLimitType: type } = record.EbsInfo ?? {};
  if (attachments === undefined) return estimateLimit(record);
  return { attachments, shared: type !== 'dedicated' && attachments <= MOST_SHARED };
}

/** For a catalog that lacks the figure. It errs low, as a pod that a node cannot attach would wait for another. */
function estimateLimit(record: InstanceRecord): AttachmentLimit {
  const { InstanceType: name, GpuInfo, NeuronInfo, InferenceAcceleratorInfo } = record;
  if (Number(lineageOf(name).generation) >= 7 && !GRAVITON_3.test(name)) return LEAST_DEDICATED;
  const devices = GpuInfo?.Gpus ?? NeuronInfo?.NeuronDevices ?? InferenceAcceleratorInfo?.Accelerators ?? [];
  const accelerators = devices.reduce((sum, { Count }) => sum + Count, 0);
  const taken = accelerators + estimateDisks(record) + (UNLISTED_DEVICES[name] ?? 0);
  return { attachments: Math.max(1, USUAL_SHARED - taken), shared: true };
}

/** Storage-dense types have disks of about 2 TB or more. Other types have up to one disk for each 8 vCPUs. */
function estimateDisks({ InstanceType: name, InstanceStorageInfo: store, VCpuInfo }: InstanceRecord): number {
  if (!store) return 0;
  if (lineageOf(name).category === 'd') return Math.min(24, Math.ceil(store.TotalSizeInGB / 1900));
  return Math.min(8, Math.max(2, Math.ceil(VCpuInfo.DefaultVCpus / 8)));
}
