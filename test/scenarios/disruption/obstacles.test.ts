import { expect, test } from 'vitest';
import { ServiceError } from '../../../core/base/errors.ts';
import { DO_NOT_DISRUPT, deployment, node, nodePool } from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';
import { changeTemplate, fullNodes, nodeNames, records, rolloutStatus, steadyPool, taintNewNodes } from './support.ts';

test('a node whose replacements do not fit one transaction is replaced all the same', async () => {
  const pool = (type: string) => steadyPool({ types: [type] });
  const web = deployment('web', { replicas: 40, cpu: '1500m' });
  const world = await startWorld([pool('m5.24xlarge'), node('big', { type: 'm5.24xlarge' }), web]);
  await world.runFor('3m');
  world.apply(pool('m5.large'));
  await world.runUntil(() => !nodeNames(world).includes('big'), '10m');
  expect(runningTypes(world)).toEqual(Array(40).fill('m5.large'));
  expect(records(world, 'MoveCancelled')).toEqual([]);
  expect(world.history.evictions[0].at).toBeGreaterThan(Date.parse(records(world, 'Initialized').at(-1).at));
});

test('no pod is moved to a replacement that has itself drifted meanwhile', async () => {
  const world = await startWorld([steadyPool(), fullNodes(1)]);
  await world.runFor('3m');
  changeTemplate(world);
  await world.runUntil(() => world.history.launches.length === 1);
  changeTemplate(world, '3');
  await world.settle();
  expect(world.summary()).toMatchObject({ evictions: 1, pods: { running: 1 }, instances: { running: 1 } });
  expect(world.api.all('Node')[0].metadata.labels.release).toBe('3');
});

test('a rollout stops at its first node if the new one comes up but cannot take the pods', async () => {
  const world = await startWorld([steadyPool(), fullNodes(6)]);
  await world.runFor('3m');
  taintNewNodes(world);
  changeTemplate(world);
  await world.runFor('25m');
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 3 } });
  expect(rolloutStatus(world)).toMatchObject({ reason: 'RolloutStopped' });
});

const surging = { annotations: { 'tenon.sh/surge-single-replicas': 'true' } };
const settings = { surgeSingleReplicas: true };
const replicasOf = (world) => world.find('Deployment', 'web').spec.replicas;

test('a surge does not evict a do-not-disrupt pod before its deadline', async () => {
  const pool = steadyPool({ ...surging, template: { terminationGracePeriod: '1h' } });
  const world = await startWorld([pool, deployment('web', { annotations: DO_NOT_DISRUPT })], { settings });
  await world.settle();
  changeTemplate(world);
  await world.runFor('50m');
  expect(records(world, 'Deleting')).toHaveLength(1);
  expect(world.history.evictions).toEqual([]);
});

async function midSurge(others = []) {
  const given = [nodePool(surging), node('big', { type: 'm5.4xlarge' }), deployment('web', { cpu: '1500m' })];
  const world = await startWorld([given, others], { settings });
  await world.runUntil(() => replicasOf(world) === 2);
  return world;
}

test('turning the surge setting off takes back a second replica whose move then fails', async () => {
  const world = await midSurge();
  world.podRunner.isHealthy = ({ spec }) => spec.nodeName === 'big';
  Object.assign(world.context.settings, { surgeSingleReplicas: false });
  world.restart();
  await world.runUntil(() => records(world, 'MoveCancelled').length > 0);
  expect(replicasOf(world)).toBe(1);
});

test('a second replica that cannot be taken back stops no other disruption', async () => {
  const world = await midSurge();
  world.kube.admit = ({ verb, kind }) => {
    if (verb === 'patch' && kind === 'Deployment') throw new ServiceError('403', 'denied by policy');
  };
  await world.runUntil(() => !nodeNames(world).includes('big'), '10m');
  changeTemplate(world);
  await world.runUntil(() => records(world, 'MoveStarted').some(({ reason }) => reason === 'Drifted'), '10m');
  world.kube.admit = () => {};
  await world.runUntil(() => replicasOf(world) === 1, '10m');
});

test('an unhealthy node whose instance will not terminate stops no other disruption', async () => {
  const pool = steadyPool({ budgets: [{ nodes: '5' }] });
  const world = await startWorld([pool, fullNodes(2), node('stuck')], {
    settings: { featureGates: 'NodeRepair=true' },
  });
  await world.runFor('3m');
  const id = world.find('Node', 'stuck').spec.providerID.split('/').at(-1);
  const error = new ServiceError('OperationNotPermitted', 'termination protection is on');
  world.gate.intercept(({ operation, args }) =>
    operation === 'fleet.terminateInstance' && args[0] === id ? { kind: 'fail', when: 'before', error } : undefined,
  );
  world.delete('Node', 'stuck');
  await world.runFor('1m');
  world.kubelets.silence('stuck');
  await world.runFor('35m');
  changeTemplate(world);
  await world.runUntil(() => !nodeNames(world).includes('n0'), '15m');
});
