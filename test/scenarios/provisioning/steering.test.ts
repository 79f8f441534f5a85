import { expect, test } from 'vitest';
import { records, steadyPool, timeOf } from '../disruption/support.ts';
import { daemonSet, deployment, node, nodePool, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

const fullNode = [node('first'), pod('system', { node: 'first', cpu: '1400m' })];
const csi = daemonSet('csi', { cpu: '400m' });
const mixed = ['300m', '700m', '1100m', '2500m'].map((cpu, index) => deployment(`app-${index}`, { replicas: 10, cpu }));
const isClosed = ({ spec, metadata }) =>
  spec.unschedulable || spec.taints?.length > 0 || metadata.annotations?.['tenon.sh/cordoned'];

/** Gives the workload pods that were bound to a new node before its `csi` pod was running. */
function watchOrder({ api }): string[] {
  const early = [];
  api.onChange('Pod', ({ before, after }) => {
    const nodeName = after?.spec.nodeName;
    if (!nodeName || before?.spec.nodeName || nodeName === 'first' || after.metadata.labels.app === 'csi') return;
    const isUp = api
      .podsOn(nodeName)
      .some(({ metadata, status }) => metadata.labels.app === 'csi' && status.phase === 'Running');
    if (!isUp) early.push(after.metadata.name);
  });
  return early;
}

const startupTaints = [{ key: 'example.com/agent', effect: 'NoSchedule' }];

test.each([
  { name: 'many nodes', objects: [steadyPool(), fullNode, mixed] },
  { name: 'the first nodes of a cluster', objects: [steadyPool(), mixed], mayMiss: true },
  { name: 'nodes with a startup taint', objects: [steadyPool({ template: { startupTaints } }), fullNode, mixed] },
  {
    name: 'nodes that join minutes apart',
    objects: [steadyPool(), fullNode, mixed],
    bootMs: [15_000, 300_000],
    mayMiss: true,
  },
  {
    name: 'one node, with more pods waiting than its limit allows',
    objects: [steadyPool({ types: ['m5.large'], limits: { cpu: '2' } }), deployment('web', { replicas: 20 })],
  },
])(
  'on $name, a DaemonSet that tolerates nothing starts first and keeps its room',
  async ({ objects, bootMs, mayMiss }) => {
    const world = await startWorld([csi, ...objects]);
    if (bootMs) world.kubelets.bootMs = bootMs;
    const early = watchOrder(world);
    await world.settle();
    expect(early).toEqual([]);
    expect(world.api.unboundPods().filter(({ metadata }) => metadata.labels.app !== 'web')).toEqual([]);
    expect(world.api.all('Node').filter(isClosed)).toEqual([]);
    if (!mayMiss) expect(new Set(records(world, 'Created').map(({ detail }) => detail.decision)).size).toBe(1);
    for (const { at, nodeName } of world.history.nodesReady) {
      const own = world.api.podsOn(nodeName).find(({ metadata }) => metadata.labels.app === 'csi');
      expect(Date.parse(own.status.startTime) - at).toBeLessThan(10_000);
    }
  },
);

async function secondsFromReadyToRunning(world) {
  await world.runUntil(() => world.history.pods.running === 1);
  return (world.clock.now() - world.history.nodesReady[0].at) / 1000;
}

test('a DaemonSet that is for other nodes than the one launched is not waited for', async () => {
  const elsewhere = daemonSet('csi', { spec: { nodeSelector: { 'topology.kubernetes.io/zone': 'us-east-1a' } } });
  const world = await startWorld([elsewhere, daemonSet('logs'), deployment('web')]);
  world.fleet.supply.shortages.add({ zone: 'us-east-1a' });
  expect(await secondsFromReadyToRunning(world)).toBeLessThan(10);
});

test('a DaemonSet whose pod cannot be placed holds the workloads for a short while only', async () => {
  const world = await startWorld([csi, deployment('web')]);
  world.scheduler.refuses = ({ metadata }) => metadata.labels.app === 'csi';
  expect(await secondsFromReadyToRunning(world)).toBeLessThan(25);
  expect(world.history.launches).toHaveLength(1);
});

test("tenon's cordon is lifted though the table is lost, and an operator's is left", async () => {
  const world = await startWorld([steadyPool(), csi, deployment('web')]);
  await world.runUntil(() => world.api.all('Node').some(({ spec }) => spec.unschedulable));
  world.tables.restore(
    'state',
    world.tables.items('state').filter(({ pk }) => !/^(CLAIM|INSTANCE|USAGE)/.test(pk)),
  );
  await world.settle();
  expect(world.api.all('Node').filter(isClosed)).toEqual([]);
  const { name } = world.api.all('Node')[0].metadata;
  world.patch('Node', name, { spec: { unschedulable: true } });
  await world.settle();
  expect(world.find('Node', name).spec.unschedulable).toBe(true);
});

test.each([[[]], [[csi]]])('a webhook that takes 10 s over each pod costs a node 5 s (%#)', async (daemonSets) => {
  const pool = nodePool({ types: ['m5.4xlarge'] });
  const world = await startWorld([
    pool,
    fullNode,
    daemonSets,
    deployment('web', {
      replicas: 120,
      cpu: '250m',
      spec: { nodeSelector: { 'node.kubernetes.io/instance-type': 'm5.4xlarge' } },
    }),
  ]);
  world.patch('NodePool', 'default', { spec: { disruption: { budgets: [{ nodes: '0' }] } } });
  const [joined, patches] = [[], []];
  world.api.onChange('Node', ({ before }) => before || joined.push(world.clock.now()));
  world.gate.intercept(({ operation }) => {
    if (operation !== 'kube.jsonPatch') return undefined;
    patches.push(world.clock.now());
    return { kind: 'delay', when: 'before', ms: 10_000 };
  });
  await world.runUntil(() => world.history.pods.running === 121, '100s');
  expect(timeOf(records(world, 'Registered')[0]) - joined[0]).toBeLessThan(8000);
  await world.runFor('2m');
  expect(patches.length).toBeLessThanOrEqual(40);
  expect(world.lambda.failures).toEqual([]);
});
