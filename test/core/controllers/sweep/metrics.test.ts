import { expect, test } from 'vitest';
import { deployment, nodePool } from '../../../scenarios/support/manifests.ts';
import { startWorld } from '../../../scenarios/support/world.ts';

const gauges = ({ history }) => history.metrics.findLast(({ values }) => 'cluster_state_synced' in values).values;
const total = ({ history }, name) => history.metrics.reduce((sum, { values }) => sum + (values[name] ?? 0), 0);
const twoNodes = [nodePool({ types: ['m5.large'] }), deployment('web', { replicas: 2, cpu: '1500m' })];

test('the metrics follow two nodes up and down', async () => {
  const world = await startWorld(twoNodes);
  await world.runFor('4m');
  expect(gauges(world)).toMatchObject({
    cluster_state_synced: 1,
    cluster_state_node_count: 2,
    cluster_utilization_percent: expect.closeTo((100 * 1500) / 1930),
    nodepools_cost_total: expect.closeTo(world.summary().costPerHour, 6),
    scheduler_unschedulable_pods_count: 0,
    pods_unbound_time_seconds: 0,
  });
  world.scale('web', 0);
  await world.settle();
  const counters = ['nodeclaims_created', 'nodes_created', 'nodeclaims_disrupted', 'nodeclaims_terminated'];
  expect(counters.map((name) => total(world, `${name}_total`))).toEqual([2, 2, 2, 2]);
  expect(gauges(world)).toMatchObject({ cluster_state_node_count: 0, cluster_utilization_percent: 0 });
});

test('spot that falls back is a failed attempt, and no failed claim', async () => {
  const world = await startWorld([nodePool({ capacityTypes: ['spot', 'on-demand'] }), deployment('web')]);
  world.fleet.supply.shortages.add({ capacityType: 'spot' });
  await world.runUntil(() => world.history.pods.running === 1);
  expect(total(world, 'cloudprovider_instance_launch_failures_total')).toBeGreaterThan(0);
  expect(total(world, 'nodeclaims_failed_total')).toBe(0);
});

test('without a relay the gauges go on, and show the cluster as it was last seen', async () => {
  const world = await startWorld([...twoNodes, deployment('huge', { cpu: '500' })]);
  await world.runFor('4m');
  world.lambda.pause('relay');
  world.restart('relay');
  await world.runFor('20m');
  expect(world.clock.now() - world.history.metrics.at(-1).at).toBeLessThan(61_000);
  expect(gauges(world)).toMatchObject({
    cluster_state_synced: 0,
    cluster_state_node_count: 2,
    scheduler_unschedulable_pods_count: 1,
    pods_unbound_time_seconds: expect.closeTo(230, -2),
  });
});

test('before any relay has run, the sweep says so and invents no cluster', async () => {
  const world = await startWorld();
  world.lambda.pause('relay');
  await world.runFor('30s');
  expect(gauges(world)).toEqual({
    cluster_state_synced: 0,
    troubles_count: 0,
    catalog_age_seconds: expect.any(Number),
    nodepools_cost_total: 0,
  });
});
