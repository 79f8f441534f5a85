import { expect, test } from 'vitest';
import { createWorld } from '../../sim/world.ts';
import { daemonSet, deployment, node, nodeClass, nodePool, pod } from '../scenarios/support/manifests.ts';
import { runningTypes, startWorld } from '../scenarios/support/world.ts';

const rulesBroken = (world) => world.violations().map(({ rule }) => rule);

test('a pending pod gets a node, and gives it back', async () => {
  const world = await startWorld([deployment('web', { cpu: '1' }), daemonSet('logs')]);
  await world.settle();
  expect(runningTypes(world)).toEqual(['m5.large']);
  expect(world.summary()).toMatchObject({ pods: { running: 1, pending: 0 }, costPerHour: 0.096 });
  world.scale('web', 0);
  await world.settle();
  expect(world.summary().instances).toEqual({ launched: 1, terminated: 1, running: 0 });
  expect([...world.api.all('Node'), ...world.api.all('Pod')]).toEqual([]);
});

test('a seed decides the whole run', async () => {
  const run = async (seed) => {
    const world = await startWorld([deployment('web', { replicas: 20, cpu: '1500m' })], { seed });
    await world.runFor('5m');
    world.interrupt(world.machines.alive()[0].id);
    await world.runFor('20m');
    return JSON.stringify([world.history, world.tables.items('audit')]);
  };
  const first = await run(1);
  expect(await run(1)).toBe(first);
  expect(await run(2)).not.toBe(first);
});

test('given nodes are adopted as they are, and the empty one goes without a wait', async () => {
  const pool = nodePool({ disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '3h' } });
  const world = await startWorld([pool, node('busy'), node('empty'), pod('web', { node: 'busy' })]);
  await world.runFor('20m');
  expect(world.api.all('Node').map(({ metadata }) => metadata.name)).toEqual(['busy']);
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 0, terminated: 1, running: 1 } });
});

test('a given pod has a successor, and a bare one has none', async () => {
  const world = await startWorld([node('n1'), pod('owned', { node: 'n1' }), pod('bare', { node: 'n1', bare: true })]);
  world.delete('Pod', 'owned');
  world.delete('Pod', 'bare');
  await world.runFor('1m');
  expect(world.api.all('Pod').map(({ metadata }) => metadata.name)).toEqual(['owned-0']);
});

test('a crash just after a launch launches nothing more', async () => {
  const world = await startWorld([deployment('web', { cpu: '1' })]);
  world.fleet.listingLagMs = 30_000;
  world.faultOnce('fleet.createFleet', { kind: 'kill', when: 'after' });
  await world.settle();
  expect(world.gate.faultCount).toBeGreaterThan(0);
  expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 1 } });
});

test('after a restart every function starts cold', async () => {
  const world = await startWorld();
  await world.runFor('150s');
  const coldStarts = () => world.gate.meter.of('sweep').coldStarts;
  const before = coldStarts();
  await world.runFor('2m');
  expect(coldStarts()).toBe(before);
  world.restart();
  await world.runFor('2m');
  expect(coldStarts()).toBeGreaterThan(before);
});

test('a Node whose instance is gone turns unready, and then goes', async () => {
  const world = await startWorld([node('n1')]);
  for (const name of ['relay', 'sweep', 'interruption']) world.lambda.pause(name);
  world.patch('Node', 'n1', { metadata: { finalizers: null } });
  world.machines.terminate(world.machines.alive()[0].id, 'ec2');
  await world.runUntil(() => world.find('Node', 'n1').status.conditions[0].status === 'Unknown', '1m');
  expect(await world.runUntil(() => !world.find('Node', 'n1'))).toBe(5000);
});

test('the referee sees a second instance for a claim, and a leak', async () => {
  const world = await createWorld({ objects: [nodePool(), nodeClass(), deployment('web')] });
  await world.settle();
  world.lambda.pause('sweep');
  world.machines.add({ ...world.machines.alive()[0], id: undefined, userData: '' });
  await world.runFor('31m');
  expect(rulesBroken(world)).toEqual(['two-instances', 'leaked-instance']);
});

test('the referee sees a handler that fails by itself, and its dead letter', async () => {
  const world = await createWorld();
  world.queues.enqueue('provision', 'not JSON');
  await world.runFor('10m');
  expect(new Set(rulesBroken(world))).toEqual(new Set(['handler-error', 'dead-letter']));
});

test('a handler that runs past its time limit is killed', async () => {
  const world = await createWorld();
  world.faultOnce(
    'tables.get',
    { kind: 'delay', when: 'after', ms: 600_000 },
    ({ functionName }) => functionName === 'sweep',
  );
  await world.runFor('5m');
  expect(world.lambda.failures).toMatchObject([{ functionName: 'sweep', message: 'timed out after 240 s' }]);
});
