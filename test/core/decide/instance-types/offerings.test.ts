import { expect, test } from 'vitest';
import { bundledCatalog } from '../../../../core/decide/instance-types/bundled.ts';
import { quotaOf } from '../../../../core/decide/instance-types/quotas.ts';
import { catalogWithoutPriceOf, typeOf } from './fixtures.ts';

const subnet = (id, zone) => ({ id, zone, zoneId: `id-${zone}`, freeAddresses: 100 });
const subnets = [subnet('a1', 'us-east-1a'), subnet('a2', 'us-east-1a'), subnet('b1', 'us-east-1b')];
const reservation = {
  id: 'cr-1',
  zone: 'us-east-1a',
  instanceType: 'm5.large',
  type: 'default',
  interruptible: false,
  state: 'active',
  freeCount: 2,
};
const onOffer = ({ offerings }) =>
  offerings
    .filter(({ available }) => available)
    .map(({ zone, capacityType }) => `${zone.at(-1)}:${capacityType}`)
    .sort()
    .join(' ');
const ALL = 'a:on-demand a:reserved a:spot b:on-demand b:spot';

test.each([
  ['none', [], ALL],
  [
    'one offering',
    [{ instanceType: 'm5.large', zone: 'us-east-1b', capacityType: 'spot' }],
    'a:on-demand a:reserved a:spot b:on-demand',
  ],
  ['another type', [{ instanceType: 'c5.large' }], ALL],
  ['all spot', [{ capacityType: 'spot' }], 'a:on-demand a:reserved b:on-demand'],
  ['the quota, hit by another family', [{ quota: quotaOf('c7g.large', 'on-demand') }], 'a:reserved a:spot b:spot'],
  ['the quota, hit by this size', [{ quota: 'on-demand Standard', minVcpus: 2 }], 'a:reserved a:spot b:spot'],
  ['the quota, hit by a larger size', [{ quota: 'on-demand Standard', minVcpus: 4 }], ALL],
  ['the GPU quota', [{ quota: quotaOf('g5.xlarge', 'on-demand') }], ALL],
  ['the reservation', [{ reservationId: 'cr-1' }], 'a:on-demand a:spot b:on-demand b:spot'],
  ['one of two subnets', [{ subnetId: 'a1' }], ALL],
  ["all of a zone's subnets", [{ subnetId: 'a1' }, { subnetId: 'a2' }], 'b:on-demand b:spot'],
  ["another class's placement group", [{ placementGroupId: 'pg-1', zone: 'us-east-1a' }], ALL],
])('shortage of %s', (_, shortages, want) => {
  expect(onOffer(typeOf('m5.large', { shortages, resolved: { subnets, reservations: [reservation] } }))).toBe(want);
});

test.each([
  ['inf2.xlarge', 'Inf'],
  ['im4gn.large', 'Standard'],
  ['trn1.2xlarge', 'Trn'],
  ['t3.micro', 'Standard'],
  ['vt1.3xlarge', 'G and VT'],
  ['gr6.4xlarge', 'G and VT'],
  ['u-6tb1.112xlarge', 'High Memory'],
  ['dl1.24xlarge', 'DL'],
  ['d3.xlarge', 'Standard'],
])('%s draws on the %s quota', (name, quota) => {
  expect(quotaOf(name, 'on-demand')).toBe(`on-demand ${quota}`);
});

test('P5 has a quota of its own only as spot', () => {
  const quotasOf = (capacityType) => ['p4d.24xlarge', 'p5en.48xlarge'].map((name) => quotaOf(name, capacityType));
  expect(quotasOf('spot')).toEqual(['spot P', 'spot P5']);
  expect(quotasOf('on-demand')).toEqual(['on-demand P', 'on-demand P']);
});

test.each([
  ['is used up', { freeCount: 0 }, {}],
  ['is a block about to end', { type: 'capacity-block', state: 'expiring' }, {}],
  ['is in a zone without a subnet', { zone: 'us-east-1c' }, {}],
  ['is behind a closed gate', {}, { FEATURE_GATES: 'ReservedCapacity=false' }],
])('a reservation is not on offer if it %s', (_, change, variables) => {
  const resolved = { subnets, reservations: [{ ...reservation, ...change }] };
  expect(onOffer(typeOf('m5.large', { resolved, variables }))).toBe('a:on-demand a:spot b:on-demand b:spot');
});

test('a reservation has its labels, and is nearly free', () => {
  const reserved = typeOf('m5.large', { resolved: { subnets, reservations: [reservation] } }).offerings.at(-1);
  expect(reserved.price * 1e7).toBeCloseTo(0.096);
  expect(reserved).toMatchObject({
    reservation: { id: 'cr-1', freeCount: 2 },
    labels: { 'karpenter.k8s.aws/capacity-reservation-id': 'cr-1', 'topology.k8s.aws/zone-id': 'id-us-east-1a' },
  });
});

test('a type without a price can be had only through a reservation, which is not priced at 0', () => {
  const type = typeOf('m5.large', {
    catalog: catalogWithoutPriceOf('m5.large'),
    resolved: { reservations: [reservation] },
  });
  expect(onOffer(type)).toBe('a:reserved');
  expect(type.offerings[0].price).toBeGreaterThan(0);
});

test('a partition group repeats each offering, and has shortages of its own', () => {
  const placementGroup = { id: 'pg-1', name: 'racks', strategy: 'partition', partitionCount: 2 };
  const shortages = [{ placementGroupId: 'pg-1', zone: 'us-east-1a' }];
  const type = typeOf('m5.large', { shortages, resolved: { subnets, placementGroup } });
  expect(onOffer(type)).toBe('b:on-demand b:on-demand b:spot b:spot');
  const partitions = type.offerings.map(({ labels }) => labels['karpenter.k8s.aws/placement-group-partition']);
  expect(new Set(partitions)).toEqual(new Set(['1', '2']));
});

const x86Image = { id: 'ami-1', requirements: [{ key: 'kubernetes.io/arch', operator: 'In', values: ['amd64'] }] };
const interfaces = (second) => ({
  spec: {
    networkInterfaces: [
      { networkCardIndex: 0, deviceIndex: 0, interfaceType: 'interface' },
      { networkCardIndex: 0, deviceIndex: 1, interfaceType: 'interface', ...second },
    ],
  },
});

test.each([
  ['m6g.large', { alias: 'windows2022' }, /Windows/],
  ['m6g.large', { resolved: { images: [x86Image] } }, /images/],
  ['t3.large', { resolved: { placementGroup: { id: 'pg-1', strategy: 'cluster' } } }, /cluster placement group/],
  ['m5.large', { spec: { cpuOptions: { nestedVirtualization: 'enabled' } } }, /nested/],
  ['m5.large', interfaces({ interfaceType: 'efa-only' }), /networkInterfaces/],
  ['m5.large', interfaces({ networkCardIndex: 1 }), /networkInterfaces/],
  ['m5.large', interfaces({ deviceIndex: 3 }), /networkInterfaces/],
])('%s does not suit %j, but keeps its prices', (name, given, why) => {
  const type = typeOf(name, given);
  expect(type.unsuitable).toMatch(why);
  expect(onOffer(type)).toBe('');
  expect(type.offerings).toHaveLength(6);
});

test('the bundled table serves any region and zone, and a file only its own', () => {
  const catalog = bundledCatalog('eu-north-1');
  const resolved = { subnets: [subnet('f1', 'eu-north-1f')] };
  expect(onOffer(typeOf('m5.large', { catalog, resolved }))).toBe('f:on-demand f:spot');
  expect(typeOf('m5.large', { catalog }).labels['topology.kubernetes.io/region']).toBe('eu-north-1');
  expect(typeOf('m5.large', { catalog: { ...catalog, bundled: undefined }, resolved }).offerings).toEqual([]);
});
