import { expect, test } from 'vitest';
import { bundledCatalog } from '../../../core/decide/instance-types/bundled.ts';
import { VirtualClock } from '../../../sim/clock.ts';
import { FakeAccount } from '../../../sim/cloud/account.ts';
import { FakeFleet } from '../../../sim/cloud/fleet.ts';
import { FakeMarket } from '../../../sim/cloud/market.ts';
import { seededRandom } from '../../../sim/random.ts';

const catalog = bundledCatalog();

async function ec2() {
  const clock = new VirtualClock();
  const fleet = new FakeFleet(clock, seededRandom(1), new FakeMarket(catalog), new FakeAccount(clock, catalog));
  await fleet.createLaunchTemplate({ name: 't', data: {}, tags: {} });
  const launch = (clientToken, types = ['m5.xlarge', 'm5.large'], market = 'on-demand') => {
    const overrides = types.map((instanceType) => ({
      instanceType,
      zone: 'us-east-1a',
      subnetId: 'subnet-us-east-1a',
      imageId: 'ami-1',
      priority: 0,
    }));
    return fleet.createFleet({
      clientToken,
      market,
      strategy: 'lowest-price',
      templates: [{ name: 't', overrides }],
      tags: { a: 'b' },
    });
  };
  return { clock, fleet, launch };
}

test('a token launches once, and only with the same request', async () => {
  const { fleet, launch } = await ec2();
  expect(await launch('one')).toEqual(await launch('one'));
  expect(await launch('one', ['m5.large'])).toMatchObject({ kind: 'refused', code: 'IdempotentParameterMismatch' });
  expect(fleet.machines.all().map(({ instanceType }) => instanceType)).toEqual(['m5.large']);
});

test('a shortage is reported beside the instance that was launched instead', async () => {
  const { fleet, launch } = await ec2();
  fleet.supply.shortages.add({ instanceType: 'm5.large' });
  expect(await launch('one')).toMatchObject({
    instance: { instanceType: 'm5.xlarge' },
    errors: [{ code: 'InsufficientInstanceCapacity', instanceType: 'm5.large' }],
  });
});

test('a quota counts the vCPUs that are running', async () => {
  const { fleet, launch } = await ec2();
  fleet.supply.quotas.set('spot Standard', 3);
  const { instance } = await launch('one', ['m5.large'], 'spot');
  expect((await launch('two', ['m5.large'], 'spot')).errors).toMatchObject([{ code: 'MaxSpotInstanceCountExceeded' }]);
  await fleet.terminateInstance(instance.id);
  expect((await launch('three', ['m5.large'], 'spot')).errors).toEqual([]);
});

test('launches are throttled after a burst of 50, to 5 a second', async () => {
  const { clock, fleet, launch } = await ec2();
  for (let count = 0; count < 60; count++) await launch(`first-${count}`);
  await clock.runFor(1000);
  for (let count = 0; count < 60; count++) await launch(`second-${count}`);
  expect(fleet.machines.all()).toHaveLength(55);
});

test('a new instance is unknown until it is listed', async () => {
  const { clock, fleet, launch } = await ec2();
  fleet.listingLagMs = 30_000;
  const { instance } = await launch('one');
  expect([await fleet.listInstances({ a: 'b' }), await fleet.terminateInstance(instance.id)]).toEqual([[], 'unknown']);
  await clock.runFor(30_000);
  expect(await fleet.listInstances({ a: 'b' })).toMatchObject([{ id: instance.id, state: 'running' }]);
});

test('billing ends when the shutdown begins', async () => {
  const { clock, fleet, launch } = await ec2();
  const { instance } = await launch('one');
  await clock.runFor(1_800_000);
  expect(await fleet.terminateInstance(instance.id)).toBe('shutting-down');
  await clock.runFor(600_000);
  expect((await fleet.describeInstance(instance.id)).state).toBe('terminated');
  expect(fleet.machines.cost()).toBeCloseTo(0.096 / 2, 9);
});
