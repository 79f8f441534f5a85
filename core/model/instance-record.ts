/** An instance type as EC2 describes it. */

import * as z from 'zod';

const count = z.number().min(0);
const positive = z.number().positive();
const words = z.array(z.string());

/** The fields of an EC2 `DescribeInstanceTypes` record that tenon reads, under EC2's names. Parsing drops the rest. */
export const instanceRecordSchema = z.object({
  InstanceType: z.string().min(1),
  Hypervisor: z.string().optional(),
  BareMetal: z.boolean().optional(),
  BurstablePerformanceSupported: z.boolean().optional(),
  NitroEnclavesSupport: z.string().optional(),
  SupportedUsageClasses: words,
  VCpuInfo: z.object({ DefaultVCpus: positive }),
  MemoryInfo: z.object({ SizeInMiB: positive }),
  ProcessorInfo: z.object({
    SupportedArchitectures: words,
    Manufacturer: z.string().optional(),
    SustainedClockSpeedInGhz: count.optional(),
    SupportedFeatures: words.optional(),
  }),
  NetworkInfo: z.object({
    MaximumNetworkInterfaces: count,
    Ipv4AddressesPerInterface: count,
    DefaultNetworkCardIndex: count.optional(),
    NetworkCards: z
      .array(
        z.object({
          NetworkCardIndex: count,
          MaximumNetworkInterfaces: count,
          BaselineBandwidthInGbps: count.optional(),
        }),
      )
      .optional(),
    NetworkPerformance: z.string().optional(),
    EnaSupport: z.string().optional(),
    EncryptionInTransitSupported: z.boolean().optional(),
    EfaInfo: z.object({ MaximumEfaInterfaces: count }).optional(),
  }),
  EbsInfo: z
    .object({
      MaximumEbsAttachments: count.optional(),
      AttachmentLimitType: z.string().optional(),
      EbsOptimizedSupport: z.string().optional(),
      EbsOptimizedInfo: z.object({ MaximumBandwidthInMbps: count.optional() }).optional(),
    })
    .optional(),
  InstanceStorageInfo: z.object({ TotalSizeInGB: count, NvmeSupport: z.string().optional() }).optional(),
  GpuInfo: z
    .object({
      Gpus: z.array(
        z.object({
          Name: z.string(),
          Manufacturer: z.string(),
          Count: count,
          MemoryInfo: z.object({ SizeInMiB: count }),
        }),
      ),
    })
    .optional(),
  NeuronInfo: z
    .object({
      NeuronDevices: z.array(z.object({ Name: z.string(), Count: count, CoreInfo: z.object({ Count: count }) })),
    })
    .optional(),
  InferenceAcceleratorInfo: z
    .object({ Accelerators: z.array(z.object({ Name: z.string(), Manufacturer: z.string(), Count: count })) })
    .optional(),
  PlacementGroupInfo: z.object({ SupportedStrategies: words }).optional(),
});

export type InstanceRecord = z.output<typeof instanceRecordSchema>;

/** In Kubernetes' spelling. Macs have neither. */
export function architectureOf({ ProcessorInfo }: InstanceRecord): 'amd64' | 'arm64' | undefined {
  for (const name of ProcessorInfo.SupportedArchitectures) {
    if (name === 'x86_64') return 'amd64';
    if (name === 'arm64') return name;
  }
  return undefined;
}

const NAME_SHAPE = /^([a-z]+)(?:-\d+tb)?(\d+)/;

/** `m7i-flex.large` is category `m`, generation 7. `u-6tb1.112xlarge` is `u`, 1. */
export function lineageOf(instanceType: string): { category?: string; generation?: string } {
  const [, category, generation] = NAME_SHAPE.exec(instanceType) ?? [];
  return { category, generation };
}
