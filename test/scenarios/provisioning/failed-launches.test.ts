/** @module-tag long */

import { expect, test } from 'vitest';
import { troubleCheck } from '../../../cli/doctor/cluster-checks.ts';
import { explain } from '../../../cli/explain/explain.ts';
import { readStatus } from '../../../cli/status/status.ts';
import { MINUTE_MS } from '../../../core/base/time.ts';
import { UNUSABLE_KMS_KEY } from '../../../sim/cloud/fleet.ts';
import { eventMessages, records } from '../disruption/support.ts';
import { deployment, job, node, nodePool, pod } from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';

const TYPO = { key: 'example.com/typo', effect: 'NoSchedule' };
const STARTUP = { key: 'example.com/cni', effect: 'NoSchedule' };
const pool = (options = {}) =>
  nodePool({ template: { startupTaints: [STARTUP] }, disruption: { consolidateAfter: '0s' }, ...options });

/** Each breaks the machines that `picks` picks. */
const FAULTS = [
  {
    fault: 'come up with an undeclared taint',
    says: 'example.com/typo',
    inject: (world, picks) => Object.assign(world.kubelets, { undeclaredTaints: (it) => (picks(it) ? [TYPO] : []) }),
  },
  {
    fault: 'die at birth',
    says: UNUSABLE_KMS_KEY.stateReason.code,
    inject: (world, picks) =>
      Object.assign(world.fleet, { failsToStart: (it) => (picks(it) ? UNUSABLE_KMS_KEY : undefined) }),
  },
  {
    fault: 'never join',
    says: 'did not join',
    inject: (world, picks) => Object.assign(world.kubelets, { joins: (it) => !picks(it) }),
  },
  {
    fault: 'keep their startup taint',
    says: 'example.com/cni',
    inject: (world, picks) => Object.assign(world.kubelets, { keepsStartupTaints: picks }),
  },
];

async function launchesDuring(world, span) {
  const before = world.history.launches.length;
  await world.runFor(span);
  return world.history.launches.length - before;
}

test.each(FAULTS)(
  'when all nodes $fault, launches die away and the cause shows everywhere',
  async ({ inject, says }) => {
    const world = await startWorld([pool(), deployment('web')]);
    inject(world, () => true);
    expect(await launchesDuring(world, '1h')).toBeLessThanOrEqual(5);
    expect(await launchesDuring(world, '2h')).toBeOneOf([2, 3]);

    const named = expect.stringContaining(says);
    expect(eventMessages(world, 'FailedScheduling')).toContainEqual(named);
    expect(world.find('NodePool', 'default').status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Healthy', status: 'False', message: named }),
    );
    expect((await readStatus(world.context)).warnings).toContainEqual(named);
    const { name } = world.api.all('Pod')[0].metadata;
    expect((await explain(world.context, { name })).findings).toContainEqual(
      expect.objectContaining({ message: named }),
    );
    expect(await troubleCheck(world.context).run()).toMatchObject([{ problem: named }]);

    inject(world, () => false);
    world.patch('NodePool', 'default', { metadata: { annotations: { 'tenon.sh/retry-launches': '1' } } });
    await world.runUntil(() => world.history.pods.running === 1, '20m');
    await world.runFor('2m');
    expect(await troubleCheck(world.context).run()).toEqual([]);
  },
);

const PARTS = [
  { part: 'one type', picks: ({ instanceType }) => instanceType === 'm5.large' },
  { part: 'one zone', picks: ({ zone }, [first]) => zone === first.zone },
];

test.each(FAULTS.flatMap((fault) => PARTS.map((part) => ({ ...fault, ...part }))))(
  'when nodes of $part $fault, the second launch runs the pod',
  async ({ inject, picks }) => {
    const world = await startWorld([pool(), deployment('web')]);
    inject(world, (machine) => picks(machine, [...world.history.launches, machine]));
    await world.runUntil(() => world.history.pods.running === 1, '19m');
    await world.runFor('10m');
    expect(world.history.launches).toHaveLength(2);
  },
);

test('a preferred pool whose nodes are unusable gives way to the next', async () => {
  const world = await startWorld([pool({ name: 'cheap', weight: 90 }), pool(), deployment('web')]);
  world.kubelets.undeclaredTaints = ({ tags }) => (tags['karpenter.sh/nodepool'] === 'cheap' ? [TYPO] : []);
  await world.runUntil(() => world.history.pods.running === 1, '8m');
  expect(world.history.launches).toHaveLength(3);
});

test('after a large launch has failed, one node is tried at a time, and the rest follow once it works', async () => {
  const world = await startWorld([pool({ types: ['m5.large'] }), deployment('web', { replicas: 12, cpu: '1500m' })]);
  world.kubelets.undeclaredTaints = () => [TYPO];
  expect(await launchesDuring(world, '20m')).toBeLessThanOrEqual(12 + 3);
  world.kubelets.undeclaredTaints = () => [];
  await world.runUntil(() => world.history.pods.running === 12, '15m');
});

test('pods that are replaced all the time do not start the count again', async () => {
  const world = await startWorld([pool()]);
  world.kubelets.undeclaredTaints = () => [TYPO];
  for (let run = 0; run < 30; run++) {
    world.apply(job(`run-${run}`));
    await world.runFor('2m');
    world.delete('Job', `run-${run}`, 'default');
  }
  expect(world.history.launches.length).toBeLessThanOrEqual(5);
});

test('pods that only a broken type suits do not hold up the others', async () => {
  const nodeSelector = { 'node.kubernetes.io/instance-type': 'm5.4xlarge' };
  const world = await startWorld([pool(), deployment('large', { spec: { nodeSelector } })]);
  world.kubelets.undeclaredTaints = ({ instanceType }) => (instanceType === 'm5.4xlarge' ? [TYPO] : []);
  await world.runFor('40m');
  world.apply(deployment('web'));
  await world.runUntil(() => world.history.pods.running === 1, '90s');
  expect(runningTypes(world)).toEqual(['m5.large']);
});

test('a service goes on scaling in the zones that work', async () => {
  const world = await startWorld([pool({ types: ['m5.large'] }), deployment('web', { replicas: 9, cpu: '1500m' })]);
  world.kubelets.undeclaredTaints = ({ zone }) => (zone === 'us-east-1a' ? [TYPO] : []);
  await world.runUntil(() => world.history.pods.running === 9, '5m');
  expect(world.history.launches.length).toBeGreaterThan(9);
  world.scale('web', 15);
  expect(await launchesDuring(world, '90s')).toBe(6);
  expect(world.history.pods).toEqual({ running: 15, pending: 0 });
});

test('a static pool whose instances die at birth tries ever more rarely', async () => {
  const world = await startWorld([nodePool({ replicas: 3 })], { settings: { featureGates: 'StaticCapacity=true' } });
  world.fleet.failsToStart = () => UNUSABLE_KMS_KEY;
  expect(await launchesDuring(world, '1h')).toBeLessThanOrEqual(3 + 4);
  world.fleet.failsToStart = () => undefined;
  await world.runFor('30m');
  expect(world.machines.alive()).toHaveLength(3);
});

test('a load that no plan foresaw is learned, for other types and other pods too', async () => {
  const types = ['m5.large', 'm6i.large', 'm5a.large', 'm5.xlarge'];
  const world = await startWorld([pool({ types }), deployment('web', { cpu: '1500m' })]);
  world.kubelets.staticPodRequests = () => ({ cpu: '600m' });
  await world.runFor('30m');
  expect(world.history.launches.map(({ instanceType }) => instanceType)).toEqual(['m5a.large', 'm5.xlarge']);
  world.apply(deployment('api', { cpu: '1900m' }));
  expect(await launchesDuring(world, '90s')).toBe(1);
  expect(world.history.pods.pending).toBe(0);
});

test("so is an operator's own pod on every node", async () => {
  const types = ['m5.large', 'm6i.large', 'm5a.large', 'm5.xlarge'];
  const world = await startWorld([pool({ types }), deployment('web', { cpu: '1500m' })]);
  world.api.onChange('Node', ({ before, object: { metadata } }) => {
    const spec = { tolerations: [{ operator: 'Exists' }] };
    if (!before) world.apply(pod(`agent-${metadata.name}`, { node: metadata.name, cpu: '600m', bare: true, spec }));
  });
  await world.runUntil(() => world.history.pods.pending === 0 && runningTypes(world).includes('m5.xlarge'), '10m');
  expect(world.history.launches).toHaveLength(3);
});

test.each([
  ['beside a node with room', [node('roomy'), pod('base', { node: 'roomy', cpu: '100m' })], 1],
  ['in an empty cluster', [], 2],
])('a pod that the scheduler refuses everywhere %s is not bought node after node', async (_case, given, launches) => {
  const world = await startWorld([pool(), given, deployment('odd')]);
  world.scheduler.refuses = ({ metadata }) => metadata.labels?.app === 'odd';
  expect(await launchesDuring(world, '3h')).toBe(launches);
  expect(eventMessages(world, 'FailedScheduling')).toContainEqual(expect.stringContaining('kube-scheduler refuses'));
});

test('a slow node is not bought twice', async () => {
  const world = await startWorld([pool(), deployment('web')]);
  world.kubelets.readyMs = [6 * MINUTE_MS, 6 * MINUTE_MS];
  expect(await launchesDuring(world, '30m')).toBe(1);
  expect(world.history.pods.running).toBe(1);
});

test('a node that does not initialize goes after the time that is set', async () => {
  const world = await startWorld([pool(), deployment('web')], { settings: { initializationTimeout: '3m' } });
  world.kubelets.keepsStartupTaints = ({ id }) => id === world.history.launches[0].id;
  await world.runFor('6m');
  expect(records(world, 'Deleted')).toMatchObject([{ reason: 'InitializationTimeout' }]);
  expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { running: 1 } });
});

test('one that runs pods all the same keeps them, and goes once they have left', async () => {
  const tolerant = deployment('tolerant', {
    cpu: '100m',
    spec: { tolerations: [{ key: STARTUP.key, operator: 'Exists' }] },
  });
  const world = await startWorld([pool({ disruption: { consolidateAfter: 'Never' } }), tolerant, deployment('web')]);
  world.kubelets.keepsStartupTaints = ({ id }) => id === world.history.launches[0].id;
  await world.runFor('20m');
  expect(world.summary()).toMatchObject({ pods: { running: 2 }, instances: { running: 2 }, evictions: 0 });
  world.scale('tolerant', 0);
  await world.runFor('7m');
  expect(world.machines.alive()).toHaveLength(1);
});
