import { expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { FAMILY, GI, instanceType, need, offering, pod, pool } from '../checking/build.ts';
import { planFor, replicas, TYPES, testRows } from './planning.ts';

const priced = (name, cpus, price, capacityType?) =>
  instanceType(name, cpus, { offerings: [offering('a', price, capacityType)] });
const ANY_CAPACITY = [need(LABEL.capacityType, 'In', 'reserved', 'spot', 'on-demand')];
const families = (minValues) => ({ requirements: [{ ...need(FAMILY, 'Exists'), minValues }] });
const limited = (headroom) => [pool('general', TYPES, { headroom })];
const RESERVED = instanceType('m.2', 2, {
  offerings: [offering('a', 1e-8, 'reserved', { reservation: { id: 'cr-1', freeCount: 2 } }), offering('a', 0.1)],
});
const general = pool('general', TYPES);

testRows([
  {
    name: 'weight outranks price',
    objects: [pod('web')],
    pools: [pool('cheap', [priced('c.2', 2, 0.01)]), pool('heavy', TYPES, { weight: 1 })],
    want: { pools: ['heavy'] },
  },
  {
    name: 'between equal weights, price decides',
    objects: [pod('web')],
    pools: [pool('cheap', [priced('c.2', 2, 0.01)]), general],
    want: { pools: ['cheap'] },
  },
  {
    name: 'a full pool spills into a lighter one',
    objects: [replicas('web', 2, { cpu: 1.5 })],
    pools: [pool('heavy', TYPES, { weight: 1, headroom: { cpu: 2000 } }), general],
    want: { pools: ['general', 'heavy'] },
  },
  {
    name: 'a static pool gets no node for a pod',
    objects: [pod('web')],
    pools: [{ ...general, manifest: { ...general.manifest, spec: { ...general.manifest.spec, replicas: 1 } } }],
    want: { unplaced: ['web'] },
  },
  {
    name: 'an unavailable offering is not used',
    objects: [pod('web')],
    pools: [
      pool('general', [
        instanceType('m.2', 2, {
          offerings: [offering('a', 0.1, 'on-demand', { available: false }), offering('b', 0.2)],
        }),
      ]),
    ],
    want: { zones: ['b'] },
  },
  {
    name: 'reservations are filled first, and no further than their free count',
    objects: [replicas('web', 4, { cpu: 1.5 })],
    pools: [pool('general', [RESERVED, priced('m.4', 4, 0.15)], { requirements: ANY_CAPACITY })],
    want: { bought: ['on-demand', 'reserved', 'reserved'], types: ['m.2', 'm.2', 'm.4'] },
  },
  {
    name: "a reserved node's fallbacks meet minValues",
    objects: [pod('web')],
    pools: [
      pool('general', [RESERVED, priced('c.2', 2, 0.1)], {
        requirements: [...ANY_CAPACITY, ...families(2).requirements],
      }),
    ],
    want: { bought: ['reserved'], options: ['m.2 c.2'] },
  },
  {
    name: 'a limit on nodes makes them larger',
    objects: [replicas('web', 4, { cpu: 1.5 })],
    pools: [pool('general', [priced('m.2', 2, 0.1), priced('m.8', 8, 1)], { headroom: { nodes: 1 } })],
    want: { types: ['m.8'] },
  },
  {
    name: 'when a limit binds, higher priority comes first',
    objects: [replicas('batch', 3, { cpu: 1.8 }), pod('web', { cpu: 1, priority: 10 })],
    pools: limited({ cpu: 4000 }),
    want: { together: ['batch-0 web'], unplaced: ['batch-1', 'batch-2'] },
  },
  {
    name: 'cheaper nodes make a limit on dollars go further',
    objects: [replicas('web', 4, { cpu: 1.5 })],
    pools: [pool('general', [priced('m.2', 2, 0.1), priced('m.4', 4, 0.4)])],
    headroom: { microdollarsPerHour: 400_000 },
    want: { types: ['m.2', 'm.2', 'm.2', 'm.2'] },
  },
  {
    name: 'an overdrawn limit stops only the nodes that add to it',
    objects: [pod('web')],
    headroom: { 'nvidia.com/gpu': -1 },
    want: { types: ['m.2'] },
  },
  {
    name: 'alternatives stop at the price cap',
    objects: [pod('web')],
    options: { alternativePriceCap: 2 },
    want: { options: ['m.2 m.4'] },
  },
  {
    name: 'alternatives are trimmed to the headroom',
    objects: [pod('web')],
    pools: limited({ cpu: 5000 }),
    options: { alternativePriceCap: 10 },
    want: { options: ['m.2 m.4'] },
  },
  {
    name: 'minValues keeps nodes small enough, and outranks the price cap',
    objects: [replicas('web', 2, { cpu: 1.5 })],
    pools: [pool('general', [...TYPES, priced('c.2', 2, 1)], families(2))],
    want: { options: ['m.2 c.2', 'm.2 c.2'] },
  },
  {
    name: 'minValues that cannot be met is refused under Strict',
    objects: [pod('web')],
    pools: [pool('general', TYPES, families(2))],
    want: { unplaced: ['web'] },
  },
]);

test('BestEffort lowers minValues to what it can reach, and says so', () => {
  const pools = [pool('general', [...TYPES, priced('c.2', 2, 1)], families(3))];
  const [node] = planFor({ objects: [pod('web')], pools, options: { minValuesPolicy: 'BestEffort' } }).newNodes;
  expect(node.minValuesRelaxed).toBe(true);
  expect(node.requirements).toContainEqual({ ...need(FAMILY, 'Exists'), minValues: 2 });
});

test('a node is charged for its largest and dearest alternative', () => {
  const [node] = planFor({ objects: [pod('web')], options: { alternativePriceCap: 2 } }).newNodes;
  expect(node.charge).toEqual({ nodes: 1, microdollarsPerHour: 200_000, cpu: 4000, memory: 16 * GI, pods: 16 });
});

test('a node lists at most 60 types', () => {
  const types = Array.from({ length: 70 }, (_, index) => priced(`t${index}.2`, 2, 1 + index / 1000));
  expect(planFor({ objects: [pod('web')], pools: [pool('general', types)] }).newNodes[0].options).toHaveLength(60);
});

test('a spot node falls back to on-demand', () => {
  const type = instanceType('m.2', 2, { offerings: [offering('a', 0.1), offering('a', 0.03, 'spot')] });
  const [node] = planFor({
    objects: [pod('web')],
    pools: [pool('general', [type], { requirements: ANY_CAPACITY })],
  }).newNodes;
  expect(node.options[0].offerings.map(({ capacityType }) => capacityType)).toEqual(['spot', 'on-demand']);
});

test.each([
  { name: 'a spot node is sized so that 15 types hold it', small: 14, effort: 1, want: [15, 15, 15, 15] },
  { name: 'that holds with no effort too', small: 14, effort: 0, want: [15, 15, 15, 15] },
  { name: 'a pool with fewer types uses the cheapest', small: 13, effort: 1, want: [1] },
])('$name', ({ small, effort, want }) => {
  const types = [
    priced('big.8', 8, 0.2, 'spot'),
    ...Array.from({ length: small }, (_, i) => priced(`t${i}.2`, 2, 0.1, 'spot')),
  ];
  const pools = [pool('general', types, { requirements: ANY_CAPACITY })];
  const { newNodes } = planFor({ objects: [replicas('web', 4, { cpu: 1.5 })], pools, options: { effort } });
  expect(newNodes.map(({ options }) => options.length)).toEqual(want);
});
