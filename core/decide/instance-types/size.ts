/** A type's capacity under one EC2NodeClass. */

import { parseQuantity } from '../../apis/kubernetes/quantity.ts';
import type { Resources } from '../../apis/kubernetes/resources.ts';
import type { NodeClass } from '../../apis/manifests/node-class.ts';
import { architectureOf, type InstanceRecord } from '../../model/instance-record.ts';
import type { Settings } from '../../model/settings.ts';
import { type FamilyTraits, MI, traitsOf } from './image-family.ts';
import { estimateBranchInterfaces, podsByAddresses } from './network.ts';

export type SizeSettings = Pick<Settings, 'vmMemoryOverheadPercent' | 'reservedEnis'>;

/** Graviton's firmware keeps this much. */
const ARM_RESERVED_MIB = 64;
const GPU_RESOURCES: ReadonlyMap<string, string> = new Map([
  ['NVIDIA', 'nvidia.com/gpu'],
  ['AMD', 'amd.com/gpu'],
  ['Habana', 'habana.ai/gaudi'],
]);

/** Reads the class once, and gives the function to call for each of a thousand types. */
export function capacityUnder(nodeClass: NodeClass, settings: SizeSettings): (record: InstanceRecord) => Resources {
  const { kubelet, instanceStorePolicy, networkInterfaces = [] } = nodeClass.spec;
  const traits = traitsOf(nodeClass);
  const volumeBytes = storageVolumeBytes(nodeClass, traits);
  const efaOnly = networkInterfaces.filter(({ interfaceType }) => interfaceType === 'efa-only');
  const interfacesTaken = settings.reservedEnis + efaOnly.filter((each) => each.networkCardIndex === 0).length;
  const podsPerCore = (traits.honoursPodsPerCore && kubelet?.podsPerCore) || Infinity;

  return (record) => {
    const { NetworkInfo: network, InstanceStorageInfo: disks } = record;
    const vcpus = record.VCpuInfo.DefaultVCpus;
    const maxPods = kubelet?.maxPods ?? traits.defaultPods ?? podsByAddresses(record, interfacesTaken);
    const capacity: Record<string, number> = {
      cpu: vcpus * 1000,
      memory: memoryBytes(record, settings.vmMemoryOverheadPercent),
      pods: Math.min(maxPods, podsPerCore * vcpus),
      'ephemeral-storage': instanceStorePolicy === 'RAID0' && disks ? disks.TotalSizeInGB * 1e9 : volumeBytes,
    };
    const add = (resource: string | undefined, amount = 0) => {
      if (resource && amount > 0) capacity[resource] = (capacity[resource] ?? 0) + amount;
    };
    for (const gpu of record.GpuInfo?.Gpus ?? []) add(GPU_RESOURCES.get(gpu.Manufacturer), gpu.Count);
    for (const device of record.NeuronInfo?.NeuronDevices ?? []) {
      add('aws.amazon.com/neuron', device.Count);
      add('aws.amazon.com/neuroncore', device.Count * device.CoreInfo.Count);
    }
    add('vpc.amazonaws.com/efa', networkInterfaces.length > 0 ? efaOnly.length : network.EfaInfo?.MaximumEfaInterfaces);
    add('vpc.amazonaws.com/pod-eni', estimateBranchInterfaces(record));
    if (traits.windowsBuild) add('vpc.amazonaws.com/PrivateIPv4Address', network.Ipv4AddressesPerInterface - 1);
    return capacity;
  };
}

function memoryBytes(record: InstanceRecord, overhead: number): number {
  const mebibytes = record.MemoryInfo.SizeInMiB - (architectureOf(record) === 'arm64' ? ARM_RESERVED_MIB : 0);
  return (mebibytes - Math.ceil(mebibytes * overhead)) * MI;
}

function storageVolumeBytes({ spec }: NodeClass, { storageDevice, defaultStorageBytes }: FamilyTraits): number {
  const mappings = spec.blockDeviceMappings ?? [];
  const root = mappings.find(({ rootVolume }) => rootVolume);
  const usual = storageDevice ? mappings.find(({ deviceName }) => deviceName === storageDevice) : mappings.at(-1);
  const size = root?.ebs?.volumeSize ?? usual?.ebs?.volumeSize;
  return (size === undefined ? undefined : parseQuantity(size)) ?? defaultStorageBytes;
}
