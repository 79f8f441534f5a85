import { expect, test } from 'vitest';
import { DO_NOT_DISRUPT, node, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';
import { eventMessages, fullNodes, nodeNames, records, stayOf, steadyPool, timeOf } from './support.ts';

const frozen = steadyPool({ budgets: [{ nodes: '0' }] });
const gateOn = { settings: { featureGates: 'NodeRepair=true' } };

test('a node that is not Ready for 30 minutes is replaced, whatever its budget and annotations', async () => {
  const world = await startWorld(
    [frozen, node('sick', { annotations: DO_NOT_DISRUPT }), pod('web', { node: 'sick' })],
    gateOn,
  );
  world.kubelets.silence('sick');
  const silencedAt = world.clock.now();
  await world.runFor('40m');
  const [deleting] = records(world, 'Deleting');
  expect(deleting).toMatchObject({ reason: 'Unhealthy', nodeName: 'sick' });
  expect(Math.floor((timeOf(deleting) - silencedAt) / 60_000)).toBe(30);
  expect(nodeNames(world)).not.toContain('sick');
  expect(world.summary().pods).toEqual({ running: 1, pending: 0 });
});

test('without the gate it stays', async () => {
  const world = await startWorld([frozen, node('sick')]);
  world.kubelets.silence('sick');
  await world.runFor('1h');
  expect(nodeNames(world)).toEqual(['sick']);
});

test('repair is held back while more than a fifth of the pool is unhealthy', async () => {
  const world = await startWorld([frozen, fullNodes(3)], gateOn);
  for (const name of ['n0', 'n1']) world.kubelets.silence(name);
  await world.runFor('45m');
  expect(records(world, 'Deleting')).toEqual([]);
  expect(await stayOf(world, 'n0')).toMatchObject({ reason: 'NodeRepairBlocked' });
  expect(eventMessages(world, 'NodeRepairBlocked')).toContainEqual(expect.stringContaining('2 of the 4 nodes'));
});
