import { describe, expect, test } from 'vitest';
import type { World } from '../../../sim/world.ts';
import { deployment, node, nodePool, pdb } from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';
import { fullNodes, mostAtOnce, nodeNames, records, stayOf, steadyPool, taintedNodes, timeOf } from './support.ts';

describe('graceful expiry', () => {
  const pool = (nodes: string) =>
    steadyPool({
      budgets: [{ nodes }],
      template: { expireAfter: '2h' },
      annotations: { 'tenon.sh/graceful-expiry': '1h' },
    });

  test('replaces expired nodes first, within the budget', async () => {
    const world = await startWorld([pool('1'), fullNodes(3)]);
    await world.runFor('89m');
    expect(records(world, 'MoveStarted')).toEqual([]);
    await world.runFor('15m');
    expect(records(world, 'MoveStarted').map(({ reason }) => reason)).toEqual(['Expired', 'Expired', 'Expired']);
    expect(mostAtOnce(world)).toBe(1);
    expect(world.history.evictions[0]?.at).toBeGreaterThan(timeOf(records(world, 'Initialized')[0]));
  });

  test('gives way to the deadline', async () => {
    const world = await startWorld([pool('0'), fullNodes(1)]);
    await world.runFor('149m');
    expect(await stayOf(world, 'n0')).toMatchObject({ reason: 'BudgetSpent' });
    await world.runFor('5m');
    expect(nodeNames(world)).not.toContain('n0');
  });
});

describe('a rebalance recommendation', () => {
  async function recommended(annotations?: Record<string, string>) {
    const pool = steadyPool({ capacityTypes: ['spot'], budgets: [{ nodes: '1' }], annotations });
    const world = await startWorld([pool, fullNodes(2, { capacityType: 'spot' })]);
    await world.runFor('3m');
    for (const { id } of world.machines.alive()) world.notices.recommendRebalance(id);
    await world.settle();
    return world;
  }

  test('moves nothing by default', async () => {
    expect((await recommended()).summary()).toMatchObject({ evictions: 0, instances: { launched: 0 } });
  });

  test('launches elsewhere and then drains, within the budget, if the pool asks', async () => {
    const world = await recommended({ 'tenon.sh/rebalance': 'true' });
    expect(world.summary()).toMatchObject({
      evictions: 2,
      pods: { running: 2 },
      instances: { launched: 2, running: 2 },
    });
    expect(world.history.launches.map(({ instanceType, zone }) => `${instanceType} ${zone}`)).not.toContain(
      'm5.large us-east-1a',
    );
    expect(mostAtOnce(world)).toBe(1);
  });
});

describe('a single-replica Deployment', () => {
  const pool = nodePool({ annotations: { 'tenon.sh/surge-single-replicas': 'true' } });
  const settings = { surgeSingleReplicas: true };
  const given = (strategy?: object) => [
    pool,
    node('big', { type: 'm5.4xlarge' }),
    deployment('web', { cpu: '1500m', strategy }),
  ];
  const guard = pdb('web', { minAvailable: 1 });
  const replicas = (world: World) => Object(world.find('Deployment', 'web')?.spec).replicas;

  function expectRestored(world: World) {
    expect(replicas(world)).toBe(1);
    expect(world.find('Deployment', 'web')?.metadata.labels?.['tenon.sh/surge']).toBeUndefined();
  }

  /** Gives a function that says whether it has ever been without a Ready pod since. */
  async function watchForOutage(world: World) {
    const ready = () => Object(world.find('Deployment', 'web')?.status).readyReplicas;
    await world.runUntil(() => ready() === 1);
    let hadOutage = false;
    world.api.onChange('Deployment', () => {
      hadOutage ||= !ready();
    });
    return () => hadOutage;
  }

  test.each([
    ['no PDB', []],
    ['minAvailable: 1', [guard]],
  ])('moves without an outage under %s', async (_name, budgets) => {
    const world = await startWorld([given(), budgets], { settings });
    const hadOutage = await watchForOutage(world);
    await world.settle();
    expect(runningTypes(world)).toEqual(['m5.large']);
    expect(world.summary()).toMatchObject({ pods: { running: 1, pending: 0 }, instances: { launched: 1 } });
    expect(hadOutage()).toBe(false);
    expectRestored(world);
  });

  test('has an outage without the setting', async () => {
    const world = await startWorld(given());
    const hadOutage = await watchForOutage(world);
    await world.settle();
    expect(hadOutage()).toBe(true);
  });

  test('is never doubled if its strategy is Recreate', async () => {
    const world = await startWorld([given({ type: 'Recreate' }), guard], { settings });
    await world.runFor('30m');
    expect(Math.max(...world.history.podCounts.map(({ running, pending }) => running + pending))).toBe(1);
    expect(nodeNames(world)).toContain('big');
  });

  test('stays where it is if its second pod does not become Ready', async () => {
    const world = await startWorld([given(), guard], { settings });
    const hadOutage = await watchForOutage(world);
    world.podRunner.isHealthy = ({ spec }) => spec.nodeName === 'big';
    await world.runUntil(() => records(world, 'MoveCancelled').length > 0);
    await world.runFor('30s');
    expect(records(world, 'MoveCancelled')).toMatchObject([{ reason: 'SurgeFailed' }]);
    expectRestored(world);
    expect(taintedNodes(world)).not.toContain('big');
    expect(hadOutage()).toBe(false);
  });

  test('gets its one replica back after the table is lost', async () => {
    const world = await startWorld([given(), guard], { settings });
    const hadOutage = await watchForOutage(world);
    await world.runUntil(() => replicas(world) === 2);
    world.tables.restore('state');
    world.restart();
    await world.runUntil(() => replicas(world) === 1, '5m');
    await world.settle();
    expectRestored(world);
    expect(hadOutage()).toBe(false);
  });

  test('keeps a number of replicas that someone else set meanwhile', async () => {
    const world = await startWorld([given(), guard], { settings });
    await world.runUntil(() => replicas(world) === 2);
    world.scale('web', 4);
    await world.settle();
    expect(replicas(world)).toBe(4);
    expect(world.find('Deployment', 'web')?.metadata.labels?.['tenon.sh/surge']).toBeUndefined();
  });
});
