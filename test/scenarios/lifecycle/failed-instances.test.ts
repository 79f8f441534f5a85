/** @module-tag long */

import { expect, test } from 'vitest';
import { UNUSABLE_KMS_KEY } from '../../../sim/cloud/fleet.ts';
import { SPOT_TERMINATION } from '../../../sim/cloud/notices.ts';
import { eventMessages, records } from '../disruption/support.ts';
import { deployment, nodePool, statefulSet, storageClass } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

const loseNotices = ({ queues }) => {
  queues.deliveries = (queue) => (queue === 'interruption' ? [] : [0]);
};
const registration = (world) =>
  world.find('NodePool', 'default').status.conditions.find(({ type }) => type === 'NodeRegistrationHealthy');

test.each([
  { name: 'terminates' },
  { name: 'stops', stops: true },
  { name: 'terminates before its launch is recorded', afterMs: 0 },
  { name: 'terminates while it boots', afterMs: 15_000 },
  { name: 'terminates while listings lag', lagMs: 20_000 },
  { name: 'terminates without a notice', silently: true },
])('an instance that $name is a failed launch, with its reason', async ({ stops, afterMs, lagMs = 0, silently }) => {
  const world = await startWorld([deployment('web', { cpu: '1' })]);
  world.fleet.failsToStart = () => ({ ...UNUSABLE_KMS_KEY, stops, afterMs });
  world.fleet.listingLagMs = lagMs;
  if (silently) loseNotices(world);
  await world.runFor('10m');
  const { message } = UNUSABLE_KMS_KEY.stateReason;
  const deletions = records(world, 'Deleting');
  expect(deletions.length).toBeGreaterThan(1);
  for (const deletion of deletions)
    expect(deletion).toMatchObject({ reason: 'InstanceFailed', message: expect.stringContaining(message) });
  expect(eventMessages(world, 'InstanceFailed')[0]).toContain(message);
  expect(registration(world)).toMatchObject({ status: 'False', message: expect.stringContaining(message) });
  expect(world.history.launches.length).toBeLessThanOrEqual(6);
  expect(world.machines.all().filter(({ state }) => state === 'stopped')).toEqual([]);
});

test('a claim does not wait long for a reason that EC2 has yet to list', async () => {
  const world = await startWorld([deployment('web', { cpu: '1' })]);
  world.fleet.failsToStart = () => UNUSABLE_KMS_KEY;
  world.fleet.listingLagMs = 240_000;
  await world.runFor('1m');
  expect(records(world, 'Deleting')[0]).toMatchObject({
    reason: 'InstanceFailed',
    message: expect.stringContaining('no reason'),
  });
});

test('spot instances that EC2 takes back as they boot count for nothing against the pool', async () => {
  const world = await startWorld([nodePool({ capacityTypes: ['spot'] }), deployment('web', { cpu: '1' })]);
  world.fleet.failsToStart = () => (world.history.launches.length <= 2 ? { stateReason: SPOT_TERMINATION } : undefined);
  await world.runFor('3m');
  expect(records(world, 'Deleting').map(({ reason }) => reason)).toEqual(['SpotInterrupted', 'SpotInterrupted']);
  expect(new Set(world.history.launches.map(({ zone }) => zone)).size).toBe(3);
  expect(world.history.pods.running).toBe(1);
  expect(registration(world).status).toBe('True');
});

test.each([false, true])(
  "a StatefulSet's pod is back as soon after a stop as after a termination (silent: %s)",
  async (silently) => {
    const outageMs = async (end) => {
      const world = await startWorld([storageClass('gp3'), statefulSet('db', { storageClass: 'gp3' })]);
      await world.settle();
      if (silently) loseNotices(world);
      const { uid } = world.find('Pod', 'db-0').metadata;
      const [{ id }] = world.machines.alive();
      end(world.machines, id);
      const ms = await world.runUntil(() => {
        const { metadata, status } = world.find('Pod', 'db-0') ?? {};
        return metadata?.uid !== uid && status?.phase === 'Running';
      });
      await world.settle();
      expect(world.machines.get(id).state).toBe('terminated');
      expect(records(world, 'Deleted')).toHaveLength(1);
      return ms;
    };
    const afterTermination = await outageMs((machines, id) => machines.terminate(id, 'ec2'));
    expect(await outageMs((machines, id) => machines.stop(id))).toBeLessThan(afterTermination + 10_000);
  },
);
