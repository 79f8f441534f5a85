import { expect, test } from 'vitest';
import { prepareLaunch } from '../../../../core/decide/launch/prepare.ts';
import { order, resolvedClass, settingsWith } from './fixtures.ts';

function dataOf({ spec, resolution, access, ...given } = {}) {
  const resolved = resolvedClass({ spec, resolution, access });
  return prepareLaunch(order({ types: ['m5.large'], capacityTypes: ['on-demand'], resolved, ...given })).templates[0]
    .data;
}
const userDataOf = (given) => Buffer.from(dataOf(given).UserData, 'base64').toString();
const gp3 = (DeviceName, VolumeSize) => ({ DeviceName, Ebs: { VolumeSize, VolumeType: 'gp3', Encrypted: true } });

test('a minimal class has IMDSv2 with one hop, an encrypted disk, and keeps out of open reservations', () => {
  expect(dataOf()).toEqual({
    ImageId: 'ami-x86',
    UserData: expect.any(String),
    IamInstanceProfile: { Name: 'profile' },
    Monitoring: { Enabled: false },
    MetadataOptions: {
      HttpEndpoint: 'enabled',
      HttpProtocolIpv6: 'disabled',
      HttpPutResponseHopLimit: 1,
      HttpTokens: 'required',
      InstanceMetadataTags: 'disabled',
    },
    BlockDeviceMappings: [gp3('/dev/xvda', 20)],
    NetworkInterfaces: [{ DeviceIndex: 0, Groups: ['sg-1'] }],
    Placement: { Tenancy: 'default' },
    CapacityReservationSpecification: { CapacityReservationPreference: 'none' },
    TagSpecifications: [{ ResourceType: 'network-interface', Tags: expect.any(Array) }],
  });
});

test('with the ReservedCapacity gate off, open reservations are left to EC2', () => {
  const settings = settingsWith({ FEATURE_GATES: 'ReservedCapacity=false' });
  expect(dataOf({ settings })).not.toHaveProperty('CapacityReservationSpecification');
});

test.each([
  [{ amiSelectorTerms: [{ alias: 'bottlerocket@latest' }] }, [gp3('/dev/xvda', 4), gp3('/dev/xvdb', 20)]],
  [{ amiSelectorTerms: [{ alias: 'windows2022@latest' }] }, [gp3('/dev/sda1', 50)]],
  [{ amiFamily: 'Custom' }, undefined],
  [
    {
      blockDeviceMappings: [{ deviceName: '/dev/xvdc', ebs: { volumeSize: '100G', kmsKeyID: 'k', encrypted: false } }],
    },
    [{ DeviceName: '/dev/xvdc', Ebs: { VolumeSize: 94, KmsKeyId: 'k', Encrypted: false } }],
  ],
])('disks of %j', (spec, want) => {
  expect(dataOf({ spec }).BlockDeviceMappings).toEqual(want);
});

test("labels that a kubelet may not set are left out, and maxPods is the type's", () => {
  const labels = { team: 'web', 'node-role.kubernetes.io/web': '', 'x.k8s.io/y': '1', 'notkubernetes.io/z': '2' };
  const userData = userDataOf({ labels });
  expect(userData).toContain(
    '--node-labels="karpenter.sh/capacity-type=on-demand,karpenter.sh/do-not-sync-taints=true,notkubernetes.io/z=2,team=web"',
  );
  expect(userData).toContain('maxPods: 29');
  expect(userData).toContain('key: karpenter.sh/unregistered');
  expect(userData).toContain('- 10.100.0.10');
  expect(userDataOf({ spec: { kubelet: { maxPods: 110, clusterDNS: ['169.254.20.10'] } } })).toMatch(
    /- 169\.254\.20\.10\s+maxPods: 110/,
  );
});

test('an IPv6 cluster gets a primary IPv6 address and IPv6 prefixes', () => {
  const spec = { ipPrefixCount: 1, associatePublicIPAddress: false, connectionTracking: { udpTimeout: 40 } };
  expect(dataOf({ spec, access: { dnsAddress: 'fd00::a' } }).NetworkInterfaces).toEqual([
    {
      DeviceIndex: 0,
      Groups: ['sg-1'],
      AssociatePublicIpAddress: false,
      PrimaryIpv6: true,
      Ipv6AddressCount: 1,
      Ipv6PrefixCount: 1,
      ConnectionTrackingSpecification: { UdpTimeout: 40 },
    },
  ]);
});

test('EFA interfaces are attached only when asked for, one to a card', () => {
  const slots = (given) =>
    dataOf({ types: ['p4d.24xlarge'], ...given }).NetworkInterfaces.map((one) => [
      one.NetworkCardIndex,
      one.DeviceIndex,
      one.InterfaceType,
    ]);
  expect(slots({})).toEqual([[undefined, 0, undefined]]);
  expect(slots({ requests: { 'vpc.amazonaws.com/efa': 1 } })).toEqual(
    [0, 1, 2, 3].map((card) => [card, card && 1, 'efa']),
  );
});

test("the class's own interfaces win, and an EFA-only one has no addresses", () => {
  const networkInterfaces = [
    { networkCardIndex: 0, deviceIndex: 0, interfaceType: 'interface' },
    { networkCardIndex: 0, deviceIndex: 1, interfaceType: 'efa-only' },
  ];
  expect(dataOf({ types: ['p4d.24xlarge'], spec: { networkInterfaces, ipPrefixCount: 2 } }).NetworkInterfaces).toEqual([
    { NetworkCardIndex: 0, DeviceIndex: 0, InterfaceType: 'interface', Groups: ['sg-1'], Ipv4PrefixCount: 2 },
    { NetworkCardIndex: 0, DeviceIndex: 1, InterfaceType: 'efa-only', Groups: ['sg-1'] },
  ]);
});

test('tenancy and partition follow the requirements', () => {
  const resolution = { placementGroup: { id: 'pg-1', name: 'g', strategy: 'partition', partitionCount: 3 } };
  const requirements = [
    { key: 'karpenter.k8s.aws/instance-tenancy', operator: 'NotIn', values: ['default'] },
    { key: 'karpenter.k8s.aws/placement-group-partition', operator: 'In', values: ['2'] },
  ];
  expect(dataOf({ resolution }).Placement).toEqual({ Tenancy: 'default', GroupId: 'pg-1' });
  expect(dataOf({ resolution, requirements }).Placement).toEqual({
    Tenancy: 'dedicated',
    GroupId: 'pg-1',
    PartitionNumber: 2,
  });
});
