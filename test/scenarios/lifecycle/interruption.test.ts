import { expect, test } from 'vitest';
import { DO_NOT_DISRUPT, deployment, nodePool, pdb } from '../support/manifests.ts';
import { auditTrail, startWorld } from '../support/world.ts';

async function running(objects = [deployment('web', { cpu: '1' })]) {
  const world = await startWorld([
    nodePool({ capacityTypes: ['spot'], disruption: { consolidateAfter: 'Never' } }),
    ...objects,
  ]);
  await world.settle();
  return { world, machine: world.machines.alive()[0] };
}

const deletions = (world) => auditTrail(world).flatMap(({ event, reason }) => (event === 'Deleting' ? [reason] : []));

test('a spot warning starts the replacement and the drain together, somewhere else', async () => {
  const { world, machine } = await running();
  world.interrupt(machine.id);
  await world.runFor('10s');
  expect([world.history.evictions.length, world.history.launches.length]).toEqual([1, 2]);
  await world.settle();
  const [{ instanceType, zone }] = world.machines.alive();
  expect([instanceType, zone]).not.toEqual([machine.instanceType, machine.zone]);
  expect(world.history.launches).toHaveLength(2);
  expect(deletions(world)).toEqual(['SpotInterrupted']);
});

test('a pod that cannot be evicted still has a node waiting when EC2 takes its own', async () => {
  const { world, machine } = await running([deployment('job', { annotations: DO_NOT_DISRUPT })]);
  world.interrupt(machine.id);
  await world.runFor('110s');
  expect([world.history.evictions.length, world.history.nodesReady.length]).toEqual([0, 2]);
  await world.settle();
  expect(world.api.all('Node')).toHaveLength(1);
  expect(world.history.pods.running).toBe(1);
});

test.each([
  {
    name: 'a scheduled retirement',
    act: (world, id) => world.notices.scheduleRetirement(id),
    want: 'InstanceUnhealthy',
  },
  { name: 'a stop', act: (world, id) => world.machines.stop(id), want: 'InstanceStopping' },
  { name: 'a termination', act: (world, id) => world.machines.terminate(id, 'ec2'), want: 'InstanceTerminating' },
])('$name replaces the node', async ({ act, want }) => {
  const { world, machine } = await running();
  act(world, machine.id);
  await world.settle();
  expect(deletions(world)).toEqual([want]);
  expect(world.machines.get(machine.id).state).toBe('terminated');
  expect(world.history.pods.running).toBe(1);
});

test('a rebalance recommendation alone drains nothing', async () => {
  const { world, machine } = await running();
  world.notices.recommendRebalance(machine.id);
  await world.settle();
  expect(deletions(world)).toEqual([]);
  expect(world.api.all('Event').map(({ reason }) => reason)).toContain('SpotRebalanceRecommendation');
});

test('a status check that fails for two minutes is not held up by a PDB', async () => {
  const { world, machine } = await running([deployment('web'), pdb('web', { minAvailable: 1 })]);
  world.fleet.troubles.set(machine.id, {
    instanceId: machine.id,
    impairedSince: world.clock.now(),
    scheduledEvents: [],
  });
  await world.runFor('110s');
  expect(deletions(world)).toEqual([]);
  await world.runUntil(() => world.history.terminations.length === 1, '3m');
});

test("a notice about somebody else's instance changes nothing", async () => {
  const { world } = await running();
  const before = auditTrail(world);
  world.notices.reclaimSpot('i-0000000000000beef');
  await world.runFor('1m');
  expect(auditTrail(world)).toEqual(before);
});
