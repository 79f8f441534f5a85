import { expect, test } from 'vitest';
import { disk, using, ZONE_LABEL } from '../../storage-objects.ts';
import {
  DO_NOT_DISRUPT,
  deployment,
  node,
  nodePool,
  oneOf,
  pdb,
  pod,
  statefulSet,
  storageClass,
} from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';

const running = (world) => world.api.all('Pod').filter(({ status }) => status.phase === 'Running');
const sharers = (options = {}) => [
  ...disk('data', { zone: 'us-east-1a' }),
  node('big', { type: 'm5.4xlarge', zone: 'us-east-1a' }),
  ...['reader', 'writer'].map((name) =>
    pod(name, { node: 'big', cpu: '1500m', labels: { team: 'a' }, spec: using('data'), ...options }),
  ),
];
const kept = (name) => [node(name, { type: 'm5.xlarge', zone: 'us-east-1a', annotations: DO_NOT_DISRUPT })];

test('a node is replaced when its pool moves to another zone, though its pod has an ephemeral volume', async () => {
  const inZone = (zone) => nodePool({ requirements: [oneOf(ZONE_LABEL, zone)] });
  const volumeClaimTemplate = { spec: { storageClassName: 'gp3', accessModes: ['ReadWriteOnce'] } };
  const etl = deployment('etl', { spec: { volumes: [{ name: 'tmp', ephemeral: { volumeClaimTemplate } }] } });
  const world = await startWorld([inZone('us-east-1a'), storageClass('gp3'), etl]);
  await world.settle();
  world.apply(inZone('us-east-1b'));
  await world.runFor('15m');
  expect(world.api.all('Node').map(({ metadata }) => metadata.labels[ZONE_LABEL])).toEqual(['us-east-1b']);
  expect(running(world)).toHaveLength(1);
});

test('pods that share a disk are consolidated onto one smaller node', async () => {
  const world = await startWorld([nodePool(), ...sharers()]);
  await world.runFor('20m');
  expect([runningTypes(world), running(world).length]).toEqual([['m5.xlarge'], 2]);
});

test('they stay where kube-scheduler would split them', async () => {
  const world = await startWorld([nodePool(), ...sharers(), ...kept('n1'), ...kept('n2')]);
  await world.runFor('20m');
  expect([world.history.evictions.length, running(world).length]).toEqual([0, 2]);
});

test('also if their node has drifted', async () => {
  const pool = nodePool({ requirements: [oneOf('node.kubernetes.io/instance-type', 'm5.xlarge')] });
  const world = await startWorld([pool, ...sharers(), ...kept('n1'), ...kept('n2')]);
  await world.runFor('20m');
  expect([world.history.evictions.length, running(world).length]).toEqual([0, 2]);
});

test('a drifted node of theirs is replaced when they have one place to go', async () => {
  const pool = nodePool({ requirements: [oneOf('node.kubernetes.io/instance-type', 'm5.xlarge')] });
  const world = await startWorld([pool, ...sharers()]);
  await world.runFor('20m');
  expect([runningTypes(world), running(world).length]).toEqual([['m5.xlarge'], 2]);
});

test('they stay where a PDB would let one go and hold the other', async () => {
  const budget = pdb('team', { selector: { matchLabels: { team: 'a' } }, minAvailable: 1 });
  const world = await startWorld([nodePool(), budget, ...sharers()]);
  await world.runFor('20m');
  expect([world.history.evictions.length, running(world).length]).toEqual([0, 2]);
});

test('more volumes than a node attaches get their nodes in one launch each', async () => {
  const shards = statefulSet('shard', { replicas: 30, storageClass: 'gp3', cpu: '10m' });
  shards.spec.podManagementPolicy = 'Parallel';
  const world = await startWorld([nodePool(), storageClass('gp3'), shards]);
  await world.runFor('10m');
  const times = new Set(
    world.history.launches.map(({ at }) => Math.round((at - world.history.launches[0].at) / 10_000)),
  );
  expect([world.history.launches.length, times.size, running(world).length]).toEqual([2, 1, 30]);
});
