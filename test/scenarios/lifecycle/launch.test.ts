import { expect, test } from 'vitest';
import { deployment, nodePool, oneOf } from '../support/manifests.ts';
import { auditTrail, startWorld } from '../support/world.ts';

const reasonsOf = (world, event) =>
  auditTrail(world).flatMap((record) => (record.event === event ? [record.reason] : []));

test.each([
  { kind: 'kill', when: 'after', lagMs: 30_000 },
  { kind: 'kill', when: 'after', lagMs: 240_000 },
  { kind: 'kill', when: 'before', lagMs: 30_000 },
  { kind: 'fail', when: 'after', lagMs: 30_000 },
  { kind: 'fail', when: 'before', lagMs: 30_000 },
])(
  'one instance is launched when the call meets a $kind $when it, and listings lag $lagMs ms',
  async ({ lagMs, ...fault }) => {
    const world = await startWorld([deployment('web', { cpu: '1' })]);
    world.fleet.listingLagMs = lagMs;
    world.faultOnce('fleet.createFleet', fault);
    await world.settle();
    expect(world.history.launches).toHaveLength(1);
    expect(world.history.pods.running).toBe(1);
    expect(new Set(world.fleet.requests.map(({ request }) => request.clientToken)).size).toBe(1);
    expect(reasonsOf(world, 'Launched')).toHaveLength(1);
  },
);

test('spot falls back to on-demand within the same claim', async () => {
  const world = await startWorld([nodePool({ capacityTypes: ['spot', 'on-demand'] }), deployment('web', { cpu: '1' })]);
  world.fleet.supply.shortages.add({ capacityType: 'spot' });
  await world.runUntil(() => world.history.pods.running === 1, '2m');
  expect(world.fleet.requests.map(({ request }) => request.market)).toEqual(['spot', 'on-demand']);
  expect(reasonsOf(world, 'Created')).toHaveLength(1);
});

test('an offering that EC2 lacks is left alone for three minutes, across a restart', async () => {
  const world = await startWorld([nodePool({ types: ['m5.large'] }), deployment('web', { cpu: '1' })]);
  world.fleet.supply.shortages.add({ instanceType: 'm5.large' });
  await world.runUntil(() => reasonsOf(world, 'Deleted').length === 1);
  world.restart();
  world.fleet.supply.shortages.clear();
  await world.runUntil(() => world.history.pods.running === 1);
  const [refused, granted] = world.fleet.requests;
  expect(granted.at - refused.at).toBeGreaterThanOrEqual(180_000);
  expect(reasonsOf(world, 'Deleted')).toEqual(['InsufficientCapacityError']);
});

test('when the preferred pool runs out of quota, the rest goes to the next within three minutes', async () => {
  const any = { types: null, requirements: [oneOf('karpenter.k8s.aws/instance-category', 'c', 'm', 'r')] };
  const cheap = nodePool({ ...any, name: 'cheap', capacityTypes: ['spot'], weight: 90 });
  const steady = nodePool({ ...any, name: 'steady', weight: 5 });
  const world = await startWorld([cheap, steady, deployment('web', { replicas: 40, cpu: '1500m' })]);
  world.fleet.supply.quotas.set('spot Standard', 32);
  await world.runUntil(() => world.history.pods.running === 40);
  const refusal = world.fleet.requests.find(({ reply }) => !reply.instance);
  expect(world.history.launches.at(-1).at - refusal.at).toBeLessThan(180_000);
  expect(world.history.launches.at(-1).nodePool).toBe('steady');
});

test('an instance that never joins is terminated after 15 minutes, and two of them mark the pool', async () => {
  const world = await startWorld([deployment('web', { cpu: '1' })]);
  world.kubelets.joins = () => false;
  await world.runFor('34m');
  const [first] = world.history.terminations;
  expect(Math.round((first.at - first.launchedAt) / 60_000)).toBe(15);
  expect(reasonsOf(world, 'Deleted')).toEqual(['RegistrationTimeout', 'RegistrationTimeout']);
  const { conditions } = world.find('NodePool', 'default').status;
  expect(conditions).toContainEqual(expect.objectContaining({ type: 'NodeRegistrationHealthy', status: 'False' }));
  world.kubelets.joins = () => true;
  await world.settle();
  expect(world.history.pods.running).toBe(1);
});

test('a launch that keeps failing backs off, and is given up after five minutes', async () => {
  const world = await startWorld([deployment('web', { cpu: '1' })]);
  world.fleet.supply.shortages.add({ code: 'InternalError' });
  await world.runUntil(() => reasonsOf(world, 'Deleted').length > 0, '7m');
  expect(reasonsOf(world, 'Deleted')).toEqual(['LaunchTimeout']);
  expect(reasonsOf(world, 'LaunchFailed')[0]).toBe('InternalError');
  expect(world.fleet.requests.length).toBeLessThan(16);
});

test('a node with a startup taint is not initialized, and gets no twin, until the taint goes', async () => {
  const startupTaints = [{ key: 'example.com/agent', effect: 'NoSchedule' }];
  const world = await startWorld([nodePool({ template: { startupTaints } }), deployment('web', { cpu: '1' })]);
  world.kubelets.removesStartupTaints = false;
  await world.runFor('14m');
  const initialized = () => world.api.all('NodeClaim')[0].status.conditions.find(({ type }) => type === 'Initialized');
  expect(initialized()).toMatchObject({ status: 'Unknown', reason: 'StartupTaintsExist' });
  world.patch('Node', world.api.all('Node')[0].metadata.name, { spec: { taints: [] } });
  await world.runFor('10s');
  expect(initialized().status).toBe('True');
  expect(world.history.launches).toHaveLength(1);
});

test('a burst of launches stays within the request bucket', async () => {
  const world = await startWorld([
    nodePool({ types: ['m5.large'] }),
    deployment('web', { replicas: 120, cpu: '1500m' }),
  ]);
  await world.runUntil(() => world.history.launches.length === 120, '2m');
  expect(world.fleet.requests.filter(({ reply }) => reply.kind === 'refused').length).toBeLessThan(12);
});
