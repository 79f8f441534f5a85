import { expect, test } from 'vitest';
import { parseResources } from '../../../../core/apis/kubernetes/resources.ts';
import { typeOf } from './fixtures.ts';

const STORAGE = 'ephemeral-storage';
const disk = (deviceName, volumeSize, rest = {}) => ({ deviceName, ebs: { volumeSize }, ...rest });
const primary = { networkCardIndex: 0, deviceIndex: 0, interfaceType: 'interface' };
const efaOnly = { networkCardIndex: 0, deviceIndex: 1, interfaceType: 'efa-only' };

test.each([
  ['defaults', 'm5.large', {}, { cpu: '1930m', memory: '6903Mi', pods: 29, [STORAGE]: '17Gi' }],
  ['Graviton loses 64 MiB first', 'm6g.xlarge', {}, { memory: '14103Mi', pods: 58 }],
  [
    'maxPods moves reserved memory on Bottlerocket',
    'm6g.xlarge',
    { alias: 'bottlerocket', spec: { kubelet: { maxPods: 110 } } },
    { memory: '13531Mi', pods: 110 },
  ],
  [
    'maxPods leaves reserved memory alone on AL2023',
    'm6g.xlarge',
    { spec: { kubelet: { maxPods: 110 } } },
    { memory: '14103Mi', pods: 110 },
  ],
  [
    'RAID0, a reserved ENI and a percentage threshold',
    'g5.xlarge',
    {
      variables: { RESERVED_ENIS: '1' },
      spec: {
        instanceStorePolicy: 'RAID0',
        kubelet: { systemReserved: { memory: '200Mi' }, evictionHard: { 'memory.available': '5%' } },
      },
    },
    { cpu: '3920m', memory: 13950517248, pods: 44, [STORAGE]: 223926258176, 'nvidia.com/gpu': 1 },
  ],
  ['RAID0 without local disks', 'm5.large', { spec: { instanceStorePolicy: 'RAID0' } }, { [STORAGE]: '17Gi' }],
  ['all ENIs reserved', 'm5.large', { variables: { RESERVED_ENIS: '3' } }, { pods: 0 }],
  ['podsPerCore', 'm5.large', { spec: { kubelet: { podsPerCore: 4 } } }, { pods: 8 }],
  ['podsPerCore of 0 is unset', 'm5.large', { spec: { kubelet: { podsPerCore: 0 } } }, { pods: 29 }],
  ['prefixes add no pods', 'm5.large', { spec: { ipPrefixCount: 4 } }, { pods: 29 }],
  [
    'an override replaces one key only',
    'm5.large',
    { spec: { kubelet: { kubeReserved: { cpu: '500m', pid: '100' } } } },
    { cpu: '1500m', memory: '6903Mi' },
  ],
  [
    'a threshold of 100% is off',
    'm5.large',
    { spec: { kubelet: { evictionHard: { 'nodefs.available': '100%' } } } },
    { [STORAGE]: '19Gi' },
  ],
  [
    'reserving more than there is leaves 0',
    'm5.large',
    { spec: { kubelet: { systemReserved: { memory: '64Gi' } } } },
    { memory: 0 },
  ],
  [
    'Windows',
    'm5.large',
    { alias: 'windows2022' },
    { pods: 110, memory: '6012Mi', [STORAGE]: '44Gi', 'vpc.amazonaws.com/PrivateIPv4Address': 9 },
  ],
  [
    'the root volume comes first',
    'm5.large',
    { spec: { blockDeviceMappings: [disk('/dev/xvda', '50Gi'), disk('/dev/xvdc', '100Gi', { rootVolume: true })] } },
    { [STORAGE]: '89Gi' },
  ],
  [
    "Bottlerocket's data volume",
    'm5.large',
    { alias: 'bottlerocket', spec: { blockDeviceMappings: [disk('/dev/xvda', '4Gi'), disk('/dev/xvdb', '50Gi')] } },
    { [STORAGE]: '44Gi' },
  ],
  [
    'Custom takes the last volume',
    'm5.large',
    { spec: { amiFamily: 'Custom', blockDeviceMappings: [disk('/dev/xvda', '10Gi'), disk('/dev/xvdz', '100Gi')] } },
    { [STORAGE]: '89Gi' },
  ],
  [
    'an EFA-only interface takes a slot',
    'g5.8xlarge',
    { spec: { networkInterfaces: [primary, efaOnly] } },
    { pods: 205, 'vpc.amazonaws.com/efa': 1 },
  ],
  ['Neuron', 'inf2.24xlarge', {}, { 'aws.amazon.com/neuron': 6, 'aws.amazon.com/neuroncore': 12 }],
  ['an AMD GPU', 'g4ad.xlarge', {}, { 'amd.com/gpu': 1 }],
])('allocatable: %s', (_, name, given, want) => {
  expect(typeOf(name, given).allocatable).toMatchObject(parseResources(want));
});

test("a real node's size replaces the estimate, but not the devices that it has yet to report", () => {
  const size = parseResources({ memory: '14000Mi', pods: 20, 'nvidia.com/gpu': 0 });
  const learned = [{ instanceType: 'g5.xlarge', capacity: size, allocatable: size }];
  expect(typeOf('g5.xlarge', { learned }).allocatable).toMatchObject({ ...size, cpu: 3920, 'nvidia.com/gpu': 1 });
  expect(typeOf('g6.xlarge', { learned }).allocatable.pods).toBe(58);
});

test('Windows labels', () => {
  const { labels } = typeOf('m5.large', { alias: 'windows2019' });
  expect(labels).toMatchObject({ 'kubernetes.io/os': 'windows', 'node.kubernetes.io/windows-build': '10.0.17763' });
});
