/** @module-tag long */

import { describe, expect, test } from 'vitest';
import type { World } from '../../../sim/world.ts';
import { DO_NOT_DISRUPT, deployment, node, nodePool, pdb, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';
import { changeTemplate, fullNodes, mostAtOnce, nodeNames, records, stayOf } from './support.ts';

const whenEmpty = (consolidateAfter: string) =>
  nodePool({ disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter } });
const deleteNode = (world: World) => world.delete('Node', nodeNames(world)[0] ?? '');

const hadNodeFirst = ({ history }: World) => Number(history.nodesReady.at(-1)?.at) < Number(history.evictions[0]?.at);

describe.each([
  ['the lowest priority', { spec: { priority: -1_000_000_000 } }],
  ['the lowest deletion cost', { annotations: { 'controller.kubernetes.io/pod-deletion-cost': '-2147483647' } }],
])('a pod of %s', (_, free) => {
  test.each([whenEmpty('1m'), nodePool()])('keeps the node that it fills (%#)', async (pool) => {
    const world = await startWorld([pool, deployment('pad', { cpu: '1500m', ...free })]);
    await world.runFor('1h');
    expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 1, terminated: 0 } });
  });

  test('leaves its node empty if it fits on another', async () => {
    const pads = ['n0', 'n1', 'n2'].map((name) => [
      node(name),
      pod(`on-${name}`, { node: name, cpu: '900m', ...free }),
    ]);
    const disruption = { consolidationPolicy: 'WhenEmpty', consolidateAfter: '1m', budgets: [{ nodes: '100%' }] };
    const world = await startWorld([nodePool({ disruption }), ...pads]);
    await world.runFor('1h');
    expect(world.summary()).toMatchObject({ pods: { running: 3 }, instances: { launched: 0, terminated: 1 } });
  });
});

describe.each([
  ['every taint', { operator: 'Exists' }],
  ['the disruption taint', { key: 'karpenter.sh/disrupted', operator: 'Exists' }],
])('a pod that tolerates %s', (_, toleration) => {
  const web = deployment('web', { cpu: '1', spec: { tolerations: [toleration] } });

  test.each<[string, (world: World) => unknown]>([
    ['drift', changeTemplate],
    ['deletion', deleteNode],
    ['interruption', (world) => world.interrupt(world.machines.alive()[0]?.id ?? '')],
    ['expiry', (world) => world.runFor('40m')],
  ])('needs one more node after %s', async (_, end) => {
    const world = await startWorld([nodePool({ capacityTypes: ['spot'], template: { expireAfter: '1h' } }), web]);
    await world.runFor('5m');
    await end(world);
    await world.runFor('30m');
    expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 2, terminated: 1 } });
  });

  test('needs one node after consolidation', async () => {
    const world = await startWorld([node('large', { type: 'm5.4xlarge' }), web]);
    await world.runFor('30m');
    expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 1, terminated: 1 } });
  });
});

describe('with a terminationGracePeriod', () => {
  const pool = (template = {}) => nodePool({ template: { terminationGracePeriod: '1h', ...template } });
  const web = (options = {}) => deployment('web', { cpu: '1', ...options });

  describe.each([
    ['maxUnavailable: 0', [web(), pdb('web', { maxUnavailable: 0 })]],
    ['minAvailable: 1', [web(), pdb('web', { minAvailable: 1 })]],
    ['do-not-disrupt', [web({ annotations: DO_NOT_DISRUPT })]],
  ])('a pod that is held by %s', (_, objects) => {
    test.each<[string, (world: World) => unknown]>([
      ['drift', changeTemplate],
      ['deletion', deleteNode],
      ['expiry', (world) => world.runUntil(() => records(world, 'Deleting').length > 0, '2h')],
    ])('gets a node just before the deadline after %s', async (cause, end) => {
      const world = await startWorld([pool(cause === 'expiry' ? { expireAfter: '80m' } : {}), objects]);
      await world.runFor('5m');
      await end(world);
      await world.runFor('45m');
      expect(world.summary()).toMatchObject({ instances: { launched: 1, terminated: 0 } });
      await world.runFor('30m');
      expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 2, terminated: 1 } });
      expect(hadNodeFirst(world)).toBe(true);
    });
  });

  test('a pod that its PDB lets go early is evicted once its new node is up', async () => {
    const world = await startWorld([pool(), web(), pdb('web', { maxUnavailable: 0 })]);
    await world.runFor('5m');
    changeTemplate(world);
    await world.runFor('20m');
    world.apply(pdb('web', { maxUnavailable: 1 }));
    await world.runFor('10m');
    expect(world.summary()).toMatchObject({ evictions: 1, instances: { launched: 2, terminated: 1 } });
    expect(hadNodeFirst(world)).toBe(true);
  });

  test('a held pod is not forced off by drift while new nodes do not come up', async () => {
    const world = await startWorld([pool(), web({ annotations: DO_NOT_DISRUPT })]);
    await world.runFor('5m');
    world.fleet.supply.shortages.add({});
    changeTemplate(world);
    await world.runFor('90m');
    expect(world.summary()).toMatchObject({ evictions: 0, pods: { running: 1 }, instances: { terminated: 0 } });
    world.fleet.supply.shortages.clear();
    await world.runFor('30m');
    expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 2, terminated: 1 } });
    expect(hadNodeFirst(world)).toBe(true);
  });

  test('the pods that can go get a node of their own size at once', async () => {
    const pods = [pod('held', { node: 'old', cpu: '6', annotations: DO_NOT_DISRUPT }), pod('free', { node: 'old' })];
    const world = await startWorld([pool(), node('old', { type: 'm5.2xlarge' }), pods]);
    await world.runFor('5m');
    changeTemplate(world);
    await world.runFor('30m');
    expect(world.history.launches).toMatchObject([{ instanceType: 'm5.large' }]);
    expect(world.summary()).toMatchObject({ evictions: 1, pods: { running: 2 } });
  });
});

test('a replacement goes again if its pod comes to be held', async () => {
  const pool = nodePool({ disruption: { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] } });
  const world = await startWorld([pool, deployment('web', { cpu: '1' })]);
  await world.runFor('5m');
  changeTemplate(world);
  await world.runUntil(() => records(world, 'Deleting').length > 0);
  world.apply(pdb('web', { maxUnavailable: 0 }));
  await world.runFor('1h');
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 2, running: 1 } });
});

describe('under a budget of 10%, a node that is not Ready', () => {
  const tolerations = [{ key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' }];
  const sickWithPod = (cpu: string) => [node('sick'), pod('stays', { node: 'sick', cpu, spec: { tolerations } })];
  const order = (world: World) => records(world, 'MoveStarted').map(({ nodeName }) => nodeName);

  /** The pool's budget is 0 until the test changes it. */
  async function startSick(objects: object[], sick = ['sick']): Promise<World> {
    const frozen = nodePool({ disruption: { consolidateAfter: '0s', budgets: [{ nodes: '0' }] } });
    const world = await startWorld([frozen, objects.flat()]);
    for (const name of sick) world.kubelets.silence(name);
    await world.runFor('5m');
    return world;
  }
  const thaw = (world: World) =>
    world.patch('NodePool', 'default', { spec: { disruption: { budgets: [{ nodes: '10%' }] } } });

  test.each([
    [['n3'], ['n3', 'n0', 'n1', 'n2', 'n4']],
    [
      ['n3', 'n4'],
      ['n3', 'n4', 'n0', 'n1', 'n2'],
    ],
  ])('goes first if it is empty, and then the others (%j)', async (sick, expected) => {
    const world = await startSick(
      ['n0', 'n1', 'n2', 'n3', 'n4'].map((name) => node(name)),
      sick,
    );
    thaw(world);
    await world.runFor('30m');
    expect(nodeNames(world)).toEqual([]);
    expect(order(world)).toEqual(expected);
    expect(mostAtOnce(world)).toBe(1);
  });

  test('goes first if it has drifted', async () => {
    const world = await startSick([fullNodes(2), sickWithPod('1500m')]);
    changeTemplate(world);
    thaw(world);
    await world.runFor('1h');
    expect(order(world)).toEqual(['sick', 'n0', 'n1']);
  });

  test('goes if it is underutilized', async () => {
    const world = await startSick([fullNodes(1), sickWithPod('100m')]);
    thaw(world);
    await world.runFor('30m');
    expect(nodeNames(world)).toEqual(['n0']);
  });

  test('stays while the budget is 0', async () => {
    const world = await startSick([node('sick')]);
    await world.runFor('20m');
    expect(await stayOf(world, 'sick')).toMatchObject({ reason: 'BudgetSpent' });
  });
});
