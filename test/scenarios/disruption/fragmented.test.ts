import { expect, test } from 'vitest';
import { seededRandom } from '../../../sim/random.ts';
import { node, nodePool, pod } from '../support/manifests.ts';
import { auditTrail, startWorld } from '../support/world.ts';

const TYPES = [
  'm5.2xlarge',
  'm5a.large',
  'm5a.xlarge',
  'm5a.2xlarge',
  'm5a.4xlarge',
  'm5a.8xlarge',
  'r5a.2xlarge',
  'r5a.4xlarge',
];

test('moves that run together come true, and the settled cluster is then left alone', { timeout: 60_000 }, async () => {
  const random = seededRandom(1);
  const pick = (values) => values[Math.floor(random() * values.length)];
  const nodes = Array.from({ length: 22 }, (_, index) => {
    const name = `node-${index}`;
    const sizes = [pick([500, 2000, 3000]), pick([250, 1000]), pick([100, 500])];
    const pods = sizes.map((cpu, slot) =>
      pod(`${name}-${slot}`, { node: name, cpu: `${cpu}m`, memory: `${cpu * pick([2, 4, 6])}Mi` }),
    );
    return [node(name, { type: 'm5.2xlarge' }), ...pods];
  });
  const disruption = { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] };
  const world = await startWorld([nodePool({ types: TYPES, disruption }), ...nodes]);
  const before = world.summary().costPerHour;
  await world.settle();

  const { costPerHour, evictions, pods } = world.summary();
  const trail = auditTrail(world);
  expect(pods).toEqual({ running: 66, pending: 0 });
  expect(costPerHour).toBeLessThan(0.4 * before);
  expect(evictions).toBeLessThan(2 * pods.running);
  expect(new Set(trail.filter(({ event }) => event === 'Created').map(({ reason }) => reason))).toEqual(
    new Set(['Underutilized']),
  );
  expect(trail.filter(({ event }) => event === 'MoveCancelled')).toEqual([]);

  await world.runFor('15m');
  expect(world.summary().evictions).toBe(evictions);
});
