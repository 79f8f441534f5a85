import { expect, test } from 'vitest';
import { deployment, node, nodePool, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

const startupTaints = [{ key: 'example.com/starting', effect: 'NoSchedule' }];

test('a late registration does not put back a startup taint that its agent has removed', async () => {
  const world = await startWorld([nodePool({ template: { startupTaints } }), deployment('web', { cpu: '1' })]);
  await world.runUntil(() => world.machines.alive()[0]?.state === 'running');
  world.lambda.pause('lifecycle');
  await world.runFor('2m');
  world.lambda.resume('lifecycle');
  await world.settle();
  expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 1 } });
});

test('the Node of a stopped instance goes, though the table is lost as the instance is terminated', async () => {
  const world = await startWorld([node('n0'), pod('web', { node: 'n0', cpu: '1500m' })]);
  await world.runFor('2m');
  world.machines.stop(world.machines.all()[0].id);
  await world.runUntil(() => world.history.terminations.length > 0);
  world.tables.restore('state');
  world.restart();
  await world.settle();
  expect(world.find('Node', 'n0')).toBeUndefined();
});
