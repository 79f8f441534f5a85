import { expect, test } from 'vitest';
import { releaseCluster } from '../../../cli/adopt/release.ts';
import { readClaims } from '../../../core/store/claims.ts';
import { deployment, node, nodePool, pod } from '../support/manifests.ts';
import { auditTrail, startWorld } from '../support/world.ts';
import {
  adopt,
  DEPLOYMENT,
  doctorOn,
  during,
  errorsOf,
  idOf,
  KARPENTER_TAGS,
  karpenter,
  karpenterWorld,
  modeOf,
  nodeClaim,
  runKarpenter,
  STILL,
  troublesOf,
} from './support.ts';

const LABELS = { 'app.kubernetes.io/name': 'karpenter' };
const modesOf = (world) => auditTrail(world).flatMap(({ event, reason }) => (event === 'ModeChanged' ? reason : []));
const claimNames = async (world) => (await readClaims(world.tables)).map(({ name }) => name).sort();

/** Its pods can run, unless `spec` keeps them from it. */
function controller(spec = {}) {
  const made = deployment('karpenter', { labels: LABELS, spec });
  return { ...made, metadata: { ...made.metadata, labels: LABELS } };
}

async function activeWorld() {
  const world = await startWorld([nodePool({ disruption: STILL }), node('a'), pod('on-a', { node: 'a' })]);
  await world.runFor('3m');
  return world;
}

async function expectScaling(world) {
  const { running } = world.history.pods;
  world.apply(deployment('big', { cpu: '3' }));
  await world.runFor('3m');
  expect(world.history.pods.running).toBe(running + 1);
  expect([await modeOf(world), await troublesOf(world)]).toEqual(['active', []]);
}

/** What a running Karpenter leaves for a machine that it launches. */
function launchAsKarpenter(world, id: string) {
  const [like] = world.machines.alive();
  world.machines.add({ ...like, id, tags: KARPENTER_TAGS, launchedAt: world.clock.now() });
}

test.each([
  ['are gated', () => karpenter(2)],
  ['select a node group that is gone', () => controller({ nodeSelector: { group: 'system' } })],
])('a Karpenter whose pods %s takes nothing from tenon', async (_, make) => {
  const world = await activeWorld();
  world.apply(make());
  await expectScaling(world);
  expect(modesOf(world)).toEqual(['Active']);
});

test('a controller that never gets ready takes nothing from tenon', async () => {
  const world = await activeWorld();
  world.podRunner.isHealthy = ({ metadata }) => metadata.labels.app !== 'karpenter';
  world.apply(controller());
  await world.runFor('5m');
  expect(modesOf(world)).toEqual(['Active']);
});

test.each([
  ['a Deployment', controller()],
  ['a pod', pod('karpenter', { labels: LABELS, bare: true })],
])('tenon yields to %s that runs, and carries on when it is deleted', async (_, object) => {
  const world = await activeWorld();
  const claims = await claimNames(world);
  world.apply(object);
  await world.runUntil(() => modesOf(world).length === 2, '3m');
  world.delete(object.kind, 'karpenter');
  await world.runUntil(() => modesOf(world).length === 3, '4m');
  expect(await claimNames(world)).toEqual(claims);
  await expectScaling(world);
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 1, terminated: 0 } });
});

test('after a long stay, the nodes that were handed back and those that Karpenter made are adopted', async () => {
  const world = await karpenterWorld(['a']);
  await adopt(world);
  const stop = runKarpenter(world);
  await world.runFor('10m');
  expect([await modeOf(world), await claimNames(world), await troublesOf(world)]).toEqual(['shadow', [], []]);
  launchAsKarpenter(world, idOf('b'));
  world.apply(nodeClaim('default-b', idOf('b')), nodeClaim('never-launched'));
  stop();
  await world.runFor('5m');
  expect(await claimNames(world)).toEqual(['default-a', 'default-b']);
  expect(world.find('NodeClaim', 'never-launched')).toBeUndefined();
  expect(world.machines.get(idOf('b')).tags[DEPLOYMENT]).toBe('simulated');
  expect([await modeOf(world), await doctorOn(world, 'Mode')]).toEqual(['active', 'ok']);
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { terminated: 0 } });
});

test("an instance that Karpenter launched for one of tenon's NodeClaims is not leaked", async () => {
  const world = await activeWorld();
  const mend = world.gate.intercept(({ operation }) =>
    operation === 'fleet.createFleet' ? { kind: 'fail', when: 'before' } : undefined,
  );
  world.apply(deployment('big', { cpu: '3' }));
  const unlaunched = () => world.api.all('NodeClaim').find(({ status }) => status && !status.providerID);
  await world.runUntil(unlaunched);
  world.apply(controller());
  await world.runUntil(() => modesOf(world).length === 2);
  const { name } = unlaunched().metadata;
  launchAsKarpenter(world, idOf('b'));
  world.patch('NodeClaim', name, { status: { providerID: `aws:///us-east-1a/${idOf('b')}` } });
  world.delete('Deployment', 'karpenter');
  mend();
  await world.runFor('4m');
  const claim = (await readClaims(world.tables)).find((stored) => stored.name === name);
  expect([await modeOf(world), claim.instance.id]).toEqual(['active', idOf('b')]);
});

test('a node that cannot be adopted stops nothing else, is a trouble, and is adopted once it can be', async () => {
  const world = await karpenterWorld(['a']);
  await adopt(world);
  const stop = runKarpenter(world);
  await world.runFor('3m');
  launchAsKarpenter(world, idOf('b'));
  world.apply(nodeClaim('default-b', idOf('b')));
  const mend = world.gate.intercept(({ operation, args }) =>
    operation === 'fleet.tagInstance' && args[0] === idOf('b') ? { kind: 'fail', when: 'before' } : undefined,
  );
  stop();
  await world.runFor('6m');
  expect([await modeOf(world), await claimNames(world)]).toEqual(['active', ['default-a']]);
  expect(await troublesOf(world)).toEqual(['AdoptionIncomplete']);
  mend();
  await world.runFor('2m');
  expect([await claimNames(world), await troublesOf(world)]).toEqual([['default-a', 'default-b'], []]);
});

test('a takeover that keeps failing is a trouble', async () => {
  const world = await activeWorld();
  runKarpenter(world)();
  await world.runFor('10s');
  world.gate.intercept(({ operation }) =>
    operation === 'fleet.listInstances' ? { kind: 'fail', when: 'before' } : undefined,
  );
  await world.runFor('6m');
  expect([await modeOf(world), await troublesOf(world)]).toEqual(['shadow', ['NoAutoscaler']]);
});

test.each([
  ['while active', () => () => {}],
  ['after yielding', runKarpenter],
])('a release %s lasts, and is a trouble while no Karpenter runs', async (_, start) => {
  const world = await activeWorld();
  const stop = start(world);
  await world.runFor('3m');
  expect(errorsOf(await during(world, releaseCluster(world.context)))).toEqual([]);
  stop();
  await world.runFor('30m');
  expect([await modeOf(world), await troublesOf(world)]).toEqual(['shadow', ['NoAutoscaler']]);
  expect(await doctorOn(world, 'Mode')).toMatch(/^failed .*not running either/);
  runKarpenter(world);
  await world.runFor('90s');
  expect(await troublesOf(world)).toEqual([]);
});

test('a new tenon waits for adopt, which ends the trouble', async () => {
  const world = await karpenterWorld(['a']);
  const stop = runKarpenter(world);
  await world.runFor('5m');
  expect(await troublesOf(world)).toEqual([]);
  stop();
  await world.runFor('30m');
  expect([await modeOf(world), await troublesOf(world)]).toEqual(['shadow', ['NoAutoscaler']]);
  expect(errorsOf(await adopt(world))).toEqual([]);
  await world.runFor('5s');
  expect(await troublesOf(world)).toEqual([]);
});

test.each([
  ['an active tenon', false, 'active'],
  ['a released one', true, 'shadow'],
])('beside a stopped Karpenter, %s keeps its mode when its table is lost', async (_, isReleased, mode) => {
  const world = await karpenterWorld(['a']);
  await adopt(world);
  if (isReleased) await during(world, releaseCluster(world.context));
  world.tables.restore('state', []);
  await world.runFor('6m');
  expect([await modeOf(world), await claimNames(world)]).toEqual([mode, isReleased ? [] : ['default-a']]);
});

const TRACE = "Karpenter's Deployment kube-system/karpenter is in the cluster.";

test.each([
  ['had yielded', { cause: TRACE, revision: 3, handingBack: false }, 'active'],
  ['was still handing back', { cause: TRACE, revision: 2, handingBack: true }, 'active'],
  ['was new', { cause: TRACE, revision: 1, handingBack: false }, 'shadow'],
  ['was released', { cause: 'tenon release was run.', revision: 3, handingBack: false }, 'shadow'],
])('a shadow mode stored by release 823b6dd, which %s, is carried on from', async (_, stored, mode) => {
  const world = await karpenterWorld(['a'], { replicas: 2 });
  const item = { pk: 'CLUSTER', sk: 'OWNERSHIP', format: 1, mode: 'shadow', since: world.clock.now(), ...stored };
  await world.tables.write([{ table: 'state', kind: 'put', item }]);
  await world.runFor('5m');
  expect([await modeOf(world), await claimNames(world)]).toEqual([mode, mode === 'active' ? ['default-a'] : []]);
});

test.each([{ app: 'cluster-autoscaler' }, { 'app.kubernetes.io/name': 'aws-cluster-autoscaler' }])(
  'Cluster Autoscaler labelled %o is warned of, and stops nothing',
  async (labels) => {
    const world = await activeWorld();
    expect(await doctorOn(world, 'Cluster Autoscaler')).toBe('ok');
    world.apply(pod('scaler', { labels }));
    await world.runFor('3m');
    expect(await doctorOn(world, 'Cluster Autoscaler')).toMatch(/^warning .*default\/scaler/);
    expect((await adopt(world)).diagnostics).toMatchObject([
      { severity: 'warning', summary: expect.stringContaining('Cluster Autoscaler') },
    ]);
    expect(world.api.all('Event').filter(({ reason }) => reason === 'TwoAutoscalers')).toHaveLength(1);
    await expectScaling(world);
  },
);
