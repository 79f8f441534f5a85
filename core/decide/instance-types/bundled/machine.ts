/** The short form in which the bundled table lists an instance type, and its expansion to EC2's record. */

import type { InstanceRecord } from '../../../model/instance-record.ts';

export interface Processor {
  readonly maker: 'Intel' | 'AMD' | 'AWS';
  readonly ghz: number;
}

/** Interfaces on the default card, and IPv4 addresses on each. */
export type Network = readonly [interfaces: number, addresses: number];

export type Device = { readonly name: string } & (
  | { readonly maker: 'NVIDIA' | 'AMD'; readonly mebibytes: number }
  | { readonly maker: 'AWS'; readonly cores: number }
);

/** One size of one family in the bundled table. */
export interface Machine {
  readonly name: string;
  readonly processor: Processor;
  readonly vcpus: number;
  readonly gibibytes: number;
  readonly network: Network;
  readonly encrypts: boolean;
  /** On-demand, in dollars an hour. */
  readonly price: number;
  readonly burstable?: boolean;
  readonly diskGigabytes?: number;
  readonly efaInterfaces?: number;
  readonly devices?: { readonly kind: Device; readonly count: number };
}

export function sizeName(vcpus: number): string {
  if (vcpus < 4) return vcpus === 1 ? 'medium' : 'large';
  return vcpus === 4 ? 'xlarge' : `${vcpus / 4}xlarge`;
}

/** The record that EC2 would give, less the bandwidths and features that the table does not hold. */
export function recordOf(machine: Machine): InstanceRecord {
  const { processor, network, burstable = false, diskGigabytes, efaInterfaces, devices } = machine;
  return {
    InstanceType: machine.name,
    Hypervisor: 'nitro',
    BurstablePerformanceSupported: burstable,
    SupportedUsageClasses: ['on-demand', 'spot'],
    VCpuInfo: { DefaultVCpus: machine.vcpus },
    MemoryInfo: { SizeInMiB: machine.gibibytes * 1024 },
    ProcessorInfo: {
      SupportedArchitectures: [processor.maker === 'AWS' ? 'arm64' : 'x86_64'],
      Manufacturer: processor.maker,
      SustainedClockSpeedInGhz: processor.ghz,
    },
    NetworkInfo: {
      MaximumNetworkInterfaces: network[0],
      Ipv4AddressesPerInterface: network[1],
      EncryptionInTransitSupported: machine.encrypts,
      ...(efaInterfaces ? { EfaInfo: { MaximumEfaInterfaces: efaInterfaces } } : {}),
    },
    PlacementGroupInfo: {
      SupportedStrategies: [...(burstable || machine.name.includes('-flex') ? [] : ['cluster']), 'partition', 'spread'],
    },
    ...(diskGigabytes ? { InstanceStorageInfo: { TotalSizeInGB: diskGigabytes, NvmeSupport: 'required' } } : {}),
    ...(devices && deviceInfo(devices.kind, devices.count)),
  };
}

function deviceInfo(device: Device, Count: number): Pick<InstanceRecord, 'GpuInfo' | 'NeuronInfo'> {
  const { name: Name, maker: Manufacturer } = device;
  return device.maker === 'AWS'
    ? { NeuronInfo: { NeuronDevices: [{ Name, Count, CoreInfo: { Count: device.cores } }] } }
    : { GpuInfo: { Gpus: [{ Name, Manufacturer, Count, MemoryInfo: { SizeInMiB: device.mebibytes } }] } };
}
