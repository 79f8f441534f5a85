import { expect, test } from 'vitest';
import { readNodeOverlay } from '../../../../core/apis/manifests/node-overlay.ts';
import { readNodePool } from '../../../../core/apis/manifests/node-pool.ts';
import { applyOverlays, overlayConflicts } from '../../../../core/decide/instance-types/overlays.ts';
import { catalogWithoutPriceOf, typeOf, valid } from './fixtures.ts';

const where = (key, ...values) => ({ requirements: [{ key, operator: 'In', values }] });
const SPOT = where('karpenter.sh/capacity-type', 'spot');
const overlay = (name, spec) =>
  valid(
    readNodeOverlay({
      apiVersion: 'karpenter.sh/v1alpha1',
      kind: 'NodeOverlay',
      metadata: { name },
      spec: { requirements: [], ...spec },
    }),
  );
const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
const pool = valid(
  readNodePool({
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name: 'general' },
    spec: { template: { metadata: { labels: { team: 'web' } }, spec: { nodeClassRef, requirements: [] } } },
  }),
);
const m5 = typeOf('m5.large');
const apply = (specs, type = m5) =>
  applyOverlays(
    [type],
    specs.map((spec, index) => overlay(`o${index}`, spec)),
    pool,
  )[0];

test.each([
  ['a price', [{ price: '1' }], [1, 1]],
  ['a discount', [{ priceAdjustment: '-50%' }], [0.048, 0.0192]],
  ['an amount, which stops at 0', [{ priceAdjustment: '-0.05' }], [0.046, 0]],
  ['only the offerings that match', [{ ...SPOT, price: '1' }], [0.096, 1]],
  ["the pool's name", [{ ...where('karpenter.sh/nodepool', 'other'), price: '1' }], [0.096, 0.0384]],
  ["the pool's labels", [{ ...where('team', 'web'), price: '1' }], [1, 1]],
  [
    'the heavier alone',
    [
      { ...SPOT, priceAdjustment: '+100%', weight: 2 },
      { price: '1', weight: 1 },
    ],
    [1, 0.0768],
  ],
  ['nothing of an overlay in conflict', [{ price: '1' }, { ...SPOT, price: '2' }], [0.096, 2]],
])('applies %s', (_, specs, want) => {
  const prices = apply(specs)
    .offerings.slice(0, 2)
    .map(({ price }) => price);
  expect(prices).toEqual(want.map((price) => expect.closeTo(price, 8)));
});

test('resources merge by weight, and replace what the type has', () => {
  const specs = [
    { capacity: { 'nvidia.com/gpu': '8' }, weight: 2 },
    { capacity: { 'nvidia.com/gpu': '2', 'example.com/fuse': '1' } },
  ];
  expect(apply(specs, typeOf('g5.xlarge')).allocatable).toMatchObject({ 'nvidia.com/gpu': 8, 'example.com/fuse': 1 });
});

test('huge pages come out of memory once, even after a real node has reported them', () => {
  const specs = [{ capacity: { 'hugepages-2Mi': '1Gi' } }];
  const { capacity, allocatable } = apply(specs);
  expect(allocatable.memory).toBe(m5.allocatable.memory - 2 ** 30);
  const learned = [{ instanceType: 'm5.large', capacity, allocatable }];
  expect(apply(specs, typeOf('m5.large', { learned })).allocatable).toEqual(allocatable);
});

test('a price stands in for an unknown one, and an adjustment does not', () => {
  const unpriced = typeOf('m5.large', { catalog: catalogWithoutPriceOf('m5.large') });
  expect(apply([{ ...SPOT, price: '0.5' }], unpriced).offerings.map(({ price }) => price)).toEqual([0.5, 0.5, 0.5]);
  expect(apply([{ priceAdjustment: '+0.5' }], unpriced).offerings).toEqual([]);
});

test.each([
  ['the same price', { price: '1' }, { ...SPOT, priceAdjustment: '-1%' }, true],
  ['the same resource', { capacity: { 'a.io/x': '1' } }, { capacity: { 'a.io/x': '2' } }, true],
  ['different resources', { capacity: { 'a.io/x': '1' } }, { capacity: { 'a.io/y': '1' } }, false],
  ['different weights', { price: '1', weight: 1 }, { price: '2' }, false],
  [
    'different offerings',
    { ...SPOT, price: '1' },
    { ...where('karpenter.sh/capacity-type', 'on-demand'), price: '2' },
    false,
  ],
])('conflict over %s', (_, a, b, conflicts) => {
  const found = overlayConflicts([overlay('a', a), overlay('b', b)], [{ manifest: pool, instanceTypes: [m5] }]);
  expect([...found]).toEqual(conflicts ? [['a', expect.stringContaining('NodeOverlay "b" has the same weight')]] : []);
});

test('without overlays the same array comes back', () => {
  const types = [m5];
  expect(applyOverlays(types, [], pool)).toBe(types);
});
