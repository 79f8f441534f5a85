import { describe, expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { disruptionCost } from '../../../../core/decide/consolidation/savings.ts';
import { app, FAMILY, instanceType, offering, pod, pool } from '../checking/build.ts';
import { machine, search, TYPES } from './fleet.ts';

const pinned = true;
const priced = (name, cpus, price, capacityType) =>
  instanceType(name, cpus, { offerings: [offering('a', price, capacityType)] });
const only = (...types) => ({ pools: [pool('default', types)] });

describe('moves', () => {
  test.each([
    [
      'a node whose pods fit elsewhere is deleted',
      [machine('a', 4, [1000]), machine('b', 4, [2000], { pinned })],
      ['a ->'],
    ],
    ['one is replaced by a smaller one', [machine('a', 8, [1000])], ['a -> m.2']],
    ['one is replaced by several', [machine('a', 16, [1800, 1800, 1800, 1800, 1800])], ['a -> m.2 m.8']],
    ['a full node stays', [machine('a', 4, [3800])], []],
  ])('%s', (_, machines, want) => {
    const { moves, brief } = search(
      machines,
      only(priced('m.2', 2, 0.101), TYPES[2], TYPES[3], priced('m.4', 4, 0.201)),
    );
    expect(brief).toEqual(want);
    for (const { saving, remove, newNodes } of moves) {
      const added = newNodes.reduce((sum, { options }) => sum + options[0].offerings[0].price, 0);
      expect(saving).toBeCloseTo(remove[0].price - added);
    }
  });

  test('nodes that cannot shrink alone are merged', () => {
    const machines = ['a', 'b', 'c'].map((name) => machine(name, 4, [2500]));
    expect(search(machines).brief).toEqual(['a b c -> m.8']);
  });

  test('nodes of different pools are merged', () => {
    const machines = [machine('a', 4, [2500]), machine('b', 4, [2500]), machine('c', 4, [2500], { nodePool: 'other' })];
    expect(search(machines, { pools: [pool('default', TYPES), pool('other', TYPES)] }).brief).toEqual(['a b c -> m.8']);
  });

  test('two moves never count on the same room', () => {
    const machines = [machine('a', 4, [2500]), machine('b', 4, [2500]), machine('room', 4, [1000], { pinned })];
    expect(search(machines, only(TYPES[1])).brief).toEqual(['a ->']);
  });

  test('a node that takes pods is not removed by another move', () => {
    const { brief, reasons } = search([machine('a', 4, [1000]), machine('b', 4, [1000])], only(TYPES[1]));
    expect([brief, reasons]).toEqual([['a ->'], { b: 'TakesMovedPods' }]);
  });

  test('pods do not go to a node that is itself too dear', () => {
    const machines = ['a', 'b'].map((name) => machine(name, 4, [1000], { price: 0.3 }));
    expect(search(machines, only(TYPES[1])).brief).toEqual(['a b -> m.4']);
  });

  test('a closed node takes no pod', () => {
    const machines = [machine('a', 4, [1000]), machine('b', 4, [1000], { pinned })];
    expect(search(machines, { closed: ['b'] }).brief).toEqual(['a -> m.2']);
  });

  test('pending pods keep the room that they need, and a hopeless one holds nothing up', () => {
    const machines = [
      machine('a', 4, [1000]),
      machine('b', 4, [2500], { pinned }),
      machine('c', 8, [7000], { pinned }),
    ];
    const pending = [pod('waiting', { cpu: '1400m' }), pod('huge', { cpu: '64' })];
    expect(search(machines, { pending }).brief).toEqual(['a -> m.2']);
  });

  test('a pool at its limit can still replace a node', () => {
    const pools = [pool('default', TYPES, { headroom: { cpu: 0, nodes: 0 } })];
    expect(search([machine('a', 8, [1000])], { pools }).brief).toEqual(['a -> m.2']);
  });

  test('anti-affinity keeps nodes apart', () => {
    const term = { topologyKey: LABEL.hostname, labelSelector: app('web') };
    const web = {
      owner: 'web',
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
    };
    expect(search([machine('a', 2, [web]), machine('b', 2, [web])]).reasons).toEqual({
      a: 'NoCheaperNode',
      b: 'NoCheaperNode',
    });
  });

  test('many nodes go in several moves, each within one transaction', () => {
    const machines = Array.from({ length: 45 }, (_, index) => machine(`n${index}`, 4, [900], { price: 0.3 }));
    const { moves, blockers } = search(machines);
    expect([moves.length, blockers.size]).toEqual([4, 0]);
    for (const { remove, newNodes } of moves) expect(5 * newNodes.length + 3 * remove.length).toBeLessThanOrEqual(90);
  });

  test('each pool keeps to its own budget, and a large one does not starve a small one', () => {
    const large = Array.from({ length: 60 }, (_, index) => machine(`n${index}`, 16, [500]));
    const small = machine('small', 4, [900], { nodePool: 'other' });
    const pools = [pool('default', TYPES), pool('other', TYPES)];
    const closed = [...large, small].map(({ name }) => name);
    const { moves, reasons } = search([...large, small], { pools, closed, allowed: { default: 2, other: 1 } });
    const removed = moves.flatMap(({ remove }) => remove.map(({ nodePool }) => nodePool));
    expect(removed.sort()).toEqual(['default', 'default', 'other']);
    expect(new Set(Object.values(reasons))).toEqual(new Set(['BudgetSpent']));
  });
});

describe('reasons to stay', () => {
  test.each([
    ['UnknownPrice', machine('a', 8, [1000], { price: undefined }), {}, 'not known'],
    ['PolicyWhenEmpty', machine('a', 8, [1000], { policy: 'WhenEmpty' }), {}, 'WhenEmpty'],
    ['BudgetSpent', machine('a', 8, [1000]), { allowed: {} }, 'NodePool default'],
    ['PodsHaveNoPlace', machine('a', 8, [{ nodeSelector: { team: 'x' } }]), {}, 'default/ax0-a0'],
    ['NoCheaperNode', machine('a', 2, [1000]), {}, '$0.100/h'],
    ['SavingTooSmall', machine('a', 2, [1000], { price: 0.102 }), {}, 'would save $0.0020/h, and must save $0.0051/h'],
    [
      'SavingTooSmall',
      machine('a', 4, [500, 500]),
      { variables: { CONSOLIDATION_MIN_SAVING_PER_POD: '0.05' } },
      '$0.101/h',
    ],
    ['SavingTooSmall', machine('a', 4, [500]), { variables: { CONSOLIDATION_MIN_SAVING: '0.2' } }, '$0.200/h'],
    ['MoveTooLarge', machine('a', 64, Array(18).fill(1800)), only(TYPES[0]), '18 new nodes'],
  ])('%s (%#)', (reason, given, options, words) => {
    const { moves, blockers } = search([given], options);
    expect(moves).toEqual([]);
    expect(blockers.get('a')).toEqual({ reason, message: expect.stringContaining(words) });
  });

  test.each([
    [1, []],
    [0.4, ['BalancedScoreTooLow']],
  ])('Balanced: a saving of %f, a tenth of the pods, and a pool that costs 10', (saving, want) => {
    const given = machine('a', 4, Array(7).fill(100), { policy: 'Balanced', price: 0.1 + saving });
    const poolTotals = new Map([['default', { price: 10, disruptionCost: 80 }]]);
    expect(Object.values(search([given], { poolTotals }).reasons)).toEqual(want);
  });

  test.each([
    [{}, 2],
    [{ deletionCost: -(2 ** 27) }, 1],
    [{ shape: { priority: 2 ** 25 } }, 3],
    [{ shape: { priority: 2e9 } }, 11],
  ])('a node with the pod %j costs %i to disrupt', (fields, want) => {
    expect(disruptionCost([{ shape: { priority: 0 }, ...fields }])).toBe(want);
  });
});

describe('launch options', () => {
  const optionsOf = ({ moves: [{ newNodes }] }) => newNodes[0].options.map(({ instanceType: name }) => name);
  const spotTypes = (count) =>
    Array.from({ length: count }, (_, index) => priced(`s${index}.4`, 4, 0.02 + index / 200, 'spot'));
  const spotNode = (name, cpu = 1000) => machine(name, 4, [cpu], { capacityType: 'spot' });
  const gated = (...types) => ({ ...only(...types), variables: { FEATURE_GATES: 'SpotToSpotConsolidation=true' } });

  test('none is as dear as the node, and the claim and its charge are narrowed to match', () => {
    const result = search(
      [machine('a', 4, [1000])],
      only(priced('x.2', 2, 0.15), priced('y.2', 2, 0.19), priced('z.8', 8, 0.2)),
    );
    const [{ requirements, charge }] = result.moves[0].newNodes;
    expect(optionsOf(result)).toEqual(['x.2', 'y.2']);
    expect(requirements.find(({ key }) => key === LABEL.instanceType).values).toEqual(['x.2', 'y.2']);
    expect(charge).toMatchObject({ cpu: 2000, microdollarsPerHour: 190_000 });
  });

  test('minValues must hold among the cheaper types', () => {
    const requirements = [{ key: FAMILY, operator: 'Exists', minValues: 2 }];
    const withSecond = (price) => ({
      pools: [pool('default', [priced('x.2', 2, 0.1), priced('y.2', 2, price)], { requirements })],
    });
    expect(search([machine('a', 4, [1000])], withSecond(0.25)).blockers.get('a').message).toContain('minValues is 2');
    expect(optionsOf(search([machine('a', 4, [1000])], withSecond(0.19)))).toEqual(['x.2', 'y.2']);
  });

  test('an on-demand node returns to spot without the gate, and cannot fall back again', () => {
    expect(optionsOf(search([machine('a', 4, [1000])], only(...spotTypes(2), TYPES[0])))).toEqual(['s0.4', 's1.4']);
  });

  test('spot is not replaced by spot without the gate, but is deleted', () => {
    expect(search([spotNode('a')], only(...spotTypes(20))).reasons).toEqual({ a: 'SpotToSpotDisabled' });
    expect(search([spotNode('a'), spotNode('b')], only(...spotTypes(20))).brief).toEqual(['a ->']);
  });

  test('spot whose pods fit nowhere is replaced by cheaper on-demand, and refused at little cost if there is none', () => {
    const tiny = priced('s.1', 1, 0.01, 'spot');
    expect(search([spotNode('a')], only(tiny, TYPES[0])).brief).toEqual(['a -> m.2']);
    const full = Array.from({ length: 20 }, (_, index) => spotNode(`n${index}`, 3500));
    const [plain, planned] = [only(...spotTypes(1)), gated(...spotTypes(1))].map((options) => search(full, options));
    expect(new Set(Object.values(plain.reasons))).toEqual(new Set(['SpotToSpotDisabled']));
    expect(plain.steps).toBeLessThan(planned.steps - 20 * 500);
  });

  const cheapSpot = priced('s.2', 2, 0.02, 'spot');
  const overSpot = (options) => ({
    pools: [pool('cheap', [cheapSpot], { weight: 10, ...options }), pool('default', [TYPES[0]])],
  });
  const twoTypes = [{ key: LABEL.instanceType, operator: 'Exists', minValues: 2 }];
  const onSpot = { cpu: '100m', nodeSelector: { [LABEL.capacityType]: 'spot' } };
  test.each([
    ['its spot pool is at a limit', [1000], overSpot({ headroom: { cpu: 0 } })],
    ['its spot pool cannot meet minValues', [1000], overSpot({ requirements: twoTypes })],
    ['only a pod that fits elsewhere needs spot', [onSpot, 1500], only(priced('s.4', 4, 0.15, 'spot'), TYPES[0])],
  ])('a spot node goes to cheaper on-demand if %s', (_, pods, options) => {
    const other = machine('b', 4, [3700], { capacityType: 'spot', pinned });
    expect(search([machine('a', 16, pods, { capacityType: 'spot', price: 0.3 }), other], options).brief).toEqual([
      'a -> m.2',
    ]);
  });

  test('a spot node whose pod no type holds is not blamed on the gate', () => {
    const large = machine('a', 16, [15_000], { capacityType: 'spot' });
    expect(search([large], only(cheapSpot)).reasons).toEqual({ a: 'PodsHaveNoPlace' });
  });

  test('with the gate, one spot node needs 15 cheaper types, and launches from the cheapest 15', () => {
    const dear = Array.from({ length: 10 }, (_, index) => priced(`d${index}.4`, 4, 0.3, 'spot'));
    expect(search([spotNode('a')], gated(...spotTypes(9), ...dear)).blockers.get('a').message).toMatch(
      /requires 15 .* got 9/,
    );
    expect(optionsOf(search([spotNode('a')], gated(...spotTypes(20))))).toEqual(spotTypes(15).map(({ name }) => name));
  });

  test('a merge of spot nodes needs no 15 types', () => {
    expect(search([spotNode('a', 2500), spotNode('b', 2500)], gated(priced('s.8', 8, 0.25, 'spot'))).brief).toEqual([
      'a b -> s.8',
    ]);
  });
});
