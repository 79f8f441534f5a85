/** @module-tag long */

import { describe, expect, test } from 'vitest';
import { readTroubles } from '../../../core/store/troubles.ts';
import { eventMessages } from '../disruption/support.ts';
import { deployment, nodeClass, nodePool, oneOf } from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';

const ZONE = 'topology.kubernetes.io/zone';
const web = deployment('web', { cpu: '1' });
const troubles = (world) => readTroubles(world.context, world.clock.now());
const runs = (world, limit = '5m') => world.runUntil(() => world.history.pods.running === 1, limit);

describe.each([
  { how: 'among the errors', wholeCall: false },
  { how: 'of the whole call', wholeCall: true },
])('a denial $how', ({ wholeCall }) => {
  test.each(['UnauthorizedOperation', 'SomethingNew'])(
    'with the code %s leads to the next type, and is reported',
    async (code) => {
      const world = await startWorld([web]);
      world.fleet.supply.denials.add({ instanceType: 'm5.large', code, wholeCall });
      await runs(world, '2m');
      expect(runningTypes(world)).toEqual(['m5.xlarge']);
      const message = expect.stringMatching(`m5.large.*${code}: .*service control policy`);
      expect(await troubles(world)).toMatchObject([{ reason: 'LaunchRefused', nodePool: 'default', message }]);
      expect(eventMessages(world, 'LaunchRefused')).toContainEqual(message);
    },
  );

  test('of a zone leaves the type and the other zones', async () => {
    const world = await startWorld([web]);
    for (const zone of ['us-east-1a', 'us-east-1b']) world.fleet.supply.denials.add({ zone, wholeCall });
    await runs(world);
    expect(world.machines.alive()).toMatchObject([{ instanceType: 'm5.large', zone: 'us-east-1c' }]);
  });

  test('of a subnet leaves the other subnets of its zone', async () => {
    const world = await startWorld([nodePool({ types: ['m5.large'], requirements: [oneOf(ZONE, 'us-east-1a')] })]);
    const [first] = world.account.subnets;
    world.account.subnets = [first, { ...first, id: 'subnet-small', freeAddresses: 10 }];
    await world.runFor('7m');
    world.fleet.supply.denials.add({ subnetId: first.id, wholeCall });
    world.apply(web);
    await runs(world, '2m');
    expect(world.machines.alive()).toMatchObject([{ subnetId: 'subnet-small' }]);
  });

  test('of spot leads to on-demand', async () => {
    const world = await startWorld([nodePool({ types: null, capacityTypes: ['spot', 'on-demand'] }), web]);
    world.fleet.supply.denials.add({ capacityType: 'spot', wholeCall });
    await runs(world);
    expect(world.machines.alive()).toMatchObject([{ spot: false }]);
  });

  test('that lasts is tried ever more rarely, and forgotten once it ends', async () => {
    const world = await startWorld([nodePool({ types: ['m5.large'] }), web]);
    world.fleet.supply.denials.add({ wholeCall });
    await world.runFor('3h');
    const times = world.fleet.requests.map(({ at }) => at);
    const pauses = times
      .slice(1)
      .map((at, index) => Math.round((at - times[index]) / 60_000))
      .filter((minutes) => minutes > 1);
    expect(pauses[0]).toBeLessThanOrEqual(4);
    expect(Math.min(...pauses.slice(3))).toBeGreaterThanOrEqual(29);
    expect(times.length).toBeLessThanOrEqual(wholeCall ? 40 : 10);
    expect(await troubles(world)).toHaveLength(1);
    world.fleet.supply.denials.clear();
    await runs(world, '33m');
    expect(await troubles(world)).toEqual([]);
  });
});

test('a pod that runs on the next type is left alone while the denial lasts', async () => {
  const world = await startWorld([web]);
  world.fleet.supply.denials.add({ instanceType: 'm5.large' });
  await world.runFor('3h');
  expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 1 }, evictions: 0 });
  expect(world.fleet.requests.length).toBeLessThan(12);
});

test('a denial holds neither for another pool nor after an edit to the class', async () => {
  const pools = ['a', 'b'].map((name) => nodePool({ name, types: ['m5.large'], labels: { team: name } }));
  const podsOf = (team) => deployment(team, { spec: { nodeSelector: { team } } });
  const world = await startWorld([pools, podsOf('a')]);
  world.fleet.supply.denials.add({});
  await world.runFor('35m');
  world.fleet.supply.denials.clear();
  world.apply(podsOf('b'));
  await runs(world, '2m');
  expect(world.history.launches).toMatchObject([{ nodePool: 'b' }]);
  world.apply(nodeClass({ tags: { 'cost-centre': 'shop' } }));
  await world.runUntil(() => world.history.pods.running === 2, '2m');
});

test('one refusal of a whole call rules nothing out', async () => {
  const world = await startWorld([web]);
  world.fleet.supply.denials.add({ wholeCall: true });
  await world.runUntil(() => world.fleet.requests.length === 1);
  world.fleet.supply.denials.clear();
  await runs(world, '2m');
  expect(runningTypes(world)).toEqual(['m5.large']);
  expect(await troubles(world)).toEqual([]);
});

test.each([
  { name: 'nothing', errors: [] },
  { name: 'a server error', errors: [{ code: 'InternalError', message: 'An internal error has occurred.' }] },
])('a repeated call that answers with $name, while listings lag, launches no second instance', async ({ errors }) => {
  const world = await startWorld([web]);
  world.fleet.listingLagMs = 200_000;
  world.kubelets.bootMs = [240_000, 240_000];
  const createFleet = world.fleet.createFleet.bind(world.fleet);
  world.fleet.createFleet = async (request) => {
    const isRepeat = world.fleet.requests.some((earlier) => earlier.request.clientToken === request.clientToken);
    return isRepeat ? { kind: 'answered', errors } : createFleet(request);
  };
  world.faultOnce('fleet.createFleet', { kind: 'fail', when: 'after' });
  await world.settle();
  expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 1 } });
});
