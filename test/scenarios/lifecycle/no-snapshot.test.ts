import { expect, test } from 'vitest';
import { readTroubles } from '../../../core/store/troubles.ts';
import { fullNodes, records, steadyPool } from '../disruption/support.ts';
import { startWorld } from '../support/world.ts';

const outages = {
  'S3 fails': ({ gate }) =>
    gate.intercept(({ operation }) => (operation === 'bucket.get' ? { kind: 'fail', when: 'before' } : undefined)),
  'the snapshot is damaged': ({ bucket, gate }) => {
    bucket.get = async (key) => bucket.objects.get(key)?.slice(0, key.startsWith('snapshots/') ? 100 : undefined);
    // The handlers that need it are right to fail.
    gate.faultCount++;
  },
};

test.each(Object.keys(outages))('when %s, the sweep fires timers, watches EC2 and tells of it', async (name) => {
  const world = await startWorld([steadyPool(), fullNodes(2)]);
  await world.runFor('3m');
  const [drained, dead] = world.machines.alive();
  world.delete('Node', 'n0');
  await world.runUntil(() => records(world, 'Deleting').length === 1);
  outages[name](world);
  world.restart('sweep');
  world.queues.deliveries = (queue) => (queue === 'sweep' ? [0] : []);
  world.machines.terminate(dead.id, 'ec2');
  await world.runFor('20s');
  expect(world.machines.get(drained.id).state).toBe('running');

  world.queues.deliveries = () => [0];
  await world.runFor('6m');
  expect(
    records(world, 'Deleted')
      .map(({ instanceId }) => instanceId)
      .sort(),
  ).toEqual([drained.id, dead.id].sort());
  expect(await readTroubles(world.context, world.clock.now())).toMatchObject([{ reason: 'StateUnreadable' }]);
  const gauges = world.history.metrics.findLast(({ values }) => 'cluster_state_synced' in values);
  expect(gauges.values).toMatchObject({ cluster_state_synced: 0, troubles_count: 1 });
});
