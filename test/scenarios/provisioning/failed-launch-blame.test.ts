/** @module-tag long */

import { expect, test } from 'vitest';
import { troubleCheck } from '../../../cli/doctor/cluster-checks.ts';
import { UNUSABLE_KMS_KEY } from '../../../sim/cloud/fleet.ts';
import { changeTemplate } from '../disruption/support.ts';
import { deployment, node, nodePool, oneOf, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

const LARGE = ['m5.large', 'm5a.large', 'm6i.large', 'm6a.large', 'm7i.large', 'm7a.large'];
const STEADY = { consolidateAfter: 'Never' };
const train = () => deployment('train', { requests: { 'nvidia.com/gpu': '1' } });
const troublesOf = ({ context }) => troubleCheck(context).run();

test('when every arm64 type is broken, the third launch is of amd64', async () => {
  const requirements = [
    oneOf('karpenter.k8s.aws/instance-category', 'c', 'm', 'r'),
    oneOf('kubernetes.io/arch', 'amd64', 'arm64'),
  ];
  const world = await startWorld([nodePool({ types: null, requirements }), deployment('web', { cpu: '500m' })]);
  world.fleet.failsToStart = ({ instanceType }) => (/^[a-z]+\d+g/.test(instanceType) ? UNUSABLE_KMS_KEY : undefined);
  await world.runUntil(() => world.history.pods.running === 1, '6m');
  expect(world.history.launches).toHaveLength(3);
});

test('a small pod is not packed again and again with one whose types are all broken', async () => {
  const types = ['m5.large', 'g4dn.xlarge', 'g4dn.2xlarge', 'g5.xlarge', 'g5.2xlarge', 'g6.xlarge', 'g6.2xlarge'];
  const world = await startWorld([nodePool({ types }), train(), deployment('web')]);
  world.fleet.failsToStart = ({ instanceType }) => (instanceType.startsWith('g') ? UNUSABLE_KMS_KEY : undefined);
  await world.runFor('6m');
  expect(world.history.pods).toEqual({ running: 1, pending: 1 });
});

test('a GPU node with no device plugin has failed its pod, though it runs another', async () => {
  const pool = nodePool({ types: ['m5.large', 'g4dn.xlarge'] });
  const world = await startWorld([pool, train(), deployment('web')], { settings: { initializationTimeout: '2m' } });
  world.kubelets.allocatable.set('g4dn.xlarge', { 'nvidia.com/gpu': '0' });
  await world.runFor('12m');
  expect(await troublesOf(world)).toMatchObject([{ problem: expect.stringContaining('nvidia.com/gpu') }]);
});

test('a node that never initialized but runs a pod is replaced when its pool changes', async () => {
  const taint = { key: 'example.com/cni', effect: 'NoSchedule' };
  const tolerant = deployment('tolerant', { spec: { tolerations: [{ key: taint.key, operator: 'Exists' }] } });
  const world = await startWorld([nodePool({ template: { startupTaints: [taint] } }), tolerant]);
  world.kubelets.keepsStartupTaints = ({ id }) => id === world.history.launches[0].id;
  await world.runFor('17m');
  changeTemplate(world);
  await world.runFor('6m');
  expect(world.machines.alive().map(({ id }) => id)).toEqual([world.history.launches[1].id]);
});

test('failures with a good launch between them are not in a row', async () => {
  const nodeSelector = { 'topology.kubernetes.io/zone': 'us-east-1a' };
  const web = deployment('web', { cpu: '1500m', spec: { nodeSelector } });
  const world = await startWorld([nodePool({ types: LARGE, disruption: STEADY }), web]);
  world.fleet.failsToStart = () => UNUSABLE_KMS_KEY;
  await world.runFor('12m');
  world.fleet.failsToStart = () => undefined;
  await world.runUntil(() => world.history.pods.running === 1, '30m');
  await world.runFor('20m');
  const fates = [UNUSABLE_KMS_KEY];
  world.fleet.failsToStart = () => fates.pop();
  world.scale('web', 2);
  await world.runUntil(() => world.history.pods.running === 2, '5m');
  expect(JSON.stringify(await troublesOf(world))).not.toMatch(/[3-9] launches in a row/);
});

test('an old failure and a success since do not let every pod of a new failure try again', async () => {
  const world = await startWorld([nodePool({ types: LARGE, disruption: STEADY }), deployment('web', { cpu: '1500m' })]);
  world.fleet.failsToStart = () => (world.history.launches.length <= 1 ? UNUSABLE_KMS_KEY : undefined);
  await world.runFor('5m');
  world.fleet.failsToStart = () => UNUSABLE_KMS_KEY;
  world.scale('web', 13);
  await world.runFor('30m');
  expect(world.history.launches.length).toBeLessThanOrEqual(2 + 2 * 12 + 4);
});

test('instances that are ended two minutes after their launch die away', async () => {
  const world = await startWorld([deployment('web')]);
  world.fleet.failsToStart = () => ({ afterMs: 120_000 });
  await world.runFor('1h');
  expect(world.history.launches.length).toBeLessThanOrEqual(6);
});

test.each([
  ['of a Deployment', false],
  ['with no owner', true],
])('pods %s that twice take a new node first are not learned as its overhead', async (_kind, bare) => {
  const world = await startWorld([nodePool({ types: LARGE }), deployment('batch', { cpu: '1500m' })]);
  world.kubelets.readyMs = [30_000, 30_000];
  const winners = ['first', 'second'];
  world.api.onChange('Node', ({ before, object: { metadata } }) => {
    const name = before ? undefined : winners.pop();
    if (name) world.clock.after(29_000, () => world.apply(pod(name, { node: metadata.name, cpu: '1400m', bare })));
  });
  await world.runFor('6m');
  expect(world.history.pods).toEqual({ running: 3, pending: 0 });
  expect(await troublesOf(world)).toEqual([]);
});

test('an undeclared taint that an agent soon lifts costs no second node', async () => {
  const world = await startWorld([deployment('web')]);
  world.kubelets.undeclaredTaints = () => [{ key: 'node.cilium.io/agent-not-ready', effect: 'NoSchedule' }];
  world.api.onChange('Node', ({ before, object: { metadata } }) => {
    if (!before) world.clock.after(30_000, () => world.patch('Node', metadata.name, { spec: { taints: [] } }));
  });
  await world.runFor('4m');
  expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 1 } });
});

test('a deleted pool that the snapshot still has does not launch instance after instance', async () => {
  const world = await startWorld([deployment('web', { replicas: 0 })]);
  await world.runFor('1m');
  world.kube.watches.lagMs = 40_000;
  world.scale('web', 1);
  await world.runFor('38s');
  world.delete('NodePool', 'default');
  await world.runFor('2m');
  expect(world.history.launches.length).toBeOneOf([1, 2]);
});

test("a drifted node's replacement turns to on-demand when only spot nodes are unusable", async () => {
  const pool = nodePool({ capacityTypes: ['spot', 'on-demand'], disruption: STEADY });
  const world = await startWorld([pool, deployment('web')]);
  await world.runFor('2m');
  world.kubelets.undeclaredTaints = ({ spot }) => (spot ? [{ key: 'example.com/typo', effect: 'NoSchedule' }] : []);
  changeTemplate(world);
  await world.runUntil(() => world.history.evictions.length > 0, '30m');
  expect(world.history.launches.map(({ spot }) => spot)).toEqual([true, true, true, false]);
});

test('consolidation learns the load that makes its replacement too small, and tries it no more', async () => {
  const world = await startWorld([node('big', { type: 'm5.xlarge' }), pod('web', { node: 'big', cpu: '1500m' })]);
  world.kubelets.staticPodRequests = () => ({ cpu: '600m' });
  await world.runFor('40m');
  expect(world.summary()).toMatchObject({ instances: { launched: 1, running: 1 }, evictions: 0 });
});
