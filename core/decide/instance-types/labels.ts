import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Labels } from '../../apis/kubernetes/objects.ts';
import { architectureOf, type InstanceRecord, lineageOf } from '../../model/instance-record.ts';
import type { FamilyTraits } from './image-family.ts';
import { estimateBandwidthMbps } from './network.ts';

/** The labels of every node of a type. A fact that the record lacks gives no label. */
export function labelsOf(record: InstanceRecord, region: string, { windowsBuild }: FamilyTraits): Labels {
  const { InstanceType: name, ProcessorInfo: cpu, EbsInfo: ebs, InstanceStorageInfo: disks } = record;
  const [family, size] = name.split('.');
  const { category, generation } = lineageOf(name);
  const architecture = architectureOf(record);
  const gpu = only(record.GpuInfo?.Gpus);
  const accelerator = acceleratorOf(record);
  const enclaves = record.NitroEnclavesSupport;

  const labels: Record<string, string> = {};
  const set = (key: string, value: string | number | boolean | undefined) => {
    if (value !== undefined) labels[key] = String(value);
  };
  set(LABEL.instanceType, name);
  set(LABEL.arch, architecture);
  if (!windowsBuild) set(LABEL.os, 'linux');
  else if (architecture === 'amd64') set(LABEL.os, 'windows');
  set(LABEL.windowsBuild, windowsBuild);
  set(LABEL.region, region);
  set('karpenter.k8s.aws/instance-family', size && family);
  set('karpenter.k8s.aws/instance-size', size);
  set('karpenter.k8s.aws/instance-category', category);
  set('karpenter.k8s.aws/instance-generation', generation);
  set('karpenter.k8s.aws/instance-capability-flex', name.includes('-flex'));
  set('karpenter.k8s.aws/instance-cpu', record.VCpuInfo.DefaultVCpus);
  set('karpenter.k8s.aws/instance-cpu-manufacturer', kebab(cpu.Manufacturer));
  set(
    'karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz',
    Math.round((cpu.SustainedClockSpeedInGhz ?? 0) * 1000),
  );
  set('karpenter.k8s.aws/instance-memory', record.MemoryInfo.SizeInMiB);
  set('karpenter.k8s.aws/instance-hypervisor', record.Hypervisor ?? '');
  set(
    'karpenter.k8s.aws/instance-encryption-in-transit-supported',
    record.NetworkInfo.EncryptionInTransitSupported ?? false,
  );
  set('karpenter.k8s.aws/instance-network-bandwidth', estimateBandwidthMbps(record));
  set('karpenter.k8s.aws/nitro-sandbox', enclaves && enclaves === 'supported');
  if (ebs?.EbsOptimizedSupport === 'default') {
    set('karpenter.k8s.aws/instance-ebs-bandwidth', ebs.EbsOptimizedInfo?.MaximumBandwidthInMbps);
  }
  if (disks?.NvmeSupport !== 'unsupported') set('karpenter.k8s.aws/instance-local-nvme', disks?.TotalSizeInGB);
  set('karpenter.k8s.aws/instance-gpu-name', kebab(gpu?.Name));
  set('karpenter.k8s.aws/instance-gpu-manufacturer', kebab(gpu?.Manufacturer));
  set('karpenter.k8s.aws/instance-gpu-count', gpu?.Count);
  set('karpenter.k8s.aws/instance-gpu-memory', gpu?.MemoryInfo.SizeInMiB);
  set('karpenter.k8s.aws/instance-accelerator-name', kebab(accelerator?.Name));
  set('karpenter.k8s.aws/instance-accelerator-manufacturer', kebab(accelerator?.Manufacturer));
  set('karpenter.k8s.aws/instance-accelerator-count', accelerator?.Count);
  return labels;
}

function acceleratorOf({
  NeuronInfo,
  InferenceAcceleratorInfo,
}: InstanceRecord): { Name?: string; Manufacturer?: string; Count?: number } | undefined {
  if (!NeuronInfo) return only(InferenceAcceleratorInfo?.Accelerators);
  const device = only(NeuronInfo.NeuronDevices);
  return device && { ...device, Manufacturer: 'AWS' };
}

/** One label cannot describe a mix of devices. */
function only<T>(items: readonly T[] | undefined): T | undefined {
  return items?.length === 1 ? items[0] : undefined;
}

function kebab(text: string | undefined): string | undefined {
  return text?.toLowerCase().replaceAll(' ', '-');
}
