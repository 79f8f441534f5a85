import { expect, test } from 'vitest';
import { releaseCluster } from '../../../cli/adopt/release.ts';
import { readClaims } from '../../../core/store/claims.ts';
import { readMoves } from '../../../core/store/moves.ts';
import { daemonSet, deployment, node, nodePool, pdb, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';
import {
  adopt,
  DEPLOYMENT,
  during,
  errorsOf,
  idOf,
  karpenterWorld,
  modeOf,
  outsideState,
  runKarpenter,
  STILL,
} from './support.ts';

const release = (world, options = {}) => during(world, releaseCluster(world.context, options));
const taintsOn = (world) =>
  world.api
    .all('Node')
    .flatMap(({ spec }) => spec.taints ?? [])
    .map(({ key }) => key);

/** What a Karpenter that started now would need. */
async function expectReadyForKarpenter(world) {
  const objects = world.api.all('NodeClaim');
  const named = objects.map(({ status }) => status?.providerID?.split('/').at(-1));
  expect(named.sort()).toEqual(
    world.machines
      .alive()
      .map(({ id }) => id)
      .sort(),
  );
  for (const { metadata } of objects) {
    expect(metadata.finalizers).toEqual(['karpenter.sh/termination']);
    expect(metadata.annotations[DEPLOYMENT]).toBeUndefined();
  }
  // With no version of its own on these, Karpenter stamps their NodeClaims afresh.
  for (const { metadata } of [...world.api.all('NodePool'), ...world.api.all('EC2NodeClass')]) {
    expect(Object.values(metadata.annotations ?? {}).filter((value) => /^v\d$/.test(value))).toEqual([]);
  }
  expect(taintsOn(world).filter((key) => key.startsWith('tenon.sh/'))).toEqual([]);
  expect([await modeOf(world), await readClaims(world.tables), await readMoves(world.tables)]).toEqual([
    'shadow',
    [],
    [],
  ]);
}

test('nodes go back to Karpenter and return, with no eviction', async () => {
  const world = await karpenterWorld();
  await adopt(world);
  world.apply(deployment('big', { cpu: '3' }));
  await world.runFor('5m');
  const before = outsideState(world);
  expect((await release(world, { dryRun: true })).lines.at(-1)).toBe('3 claims to release. Nothing was changed.');
  expect([outsideState(world), await modeOf(world)]).toEqual([before, 'active']);

  expect(errorsOf(await release(world))).toEqual([]);
  await expectReadyForKarpenter(world);
  const released = outsideState(world);
  expect(errorsOf(await release(world))).toEqual([]);
  await world.runFor('15m');
  expect(outsideState(world)).toBe(released);

  expect(errorsOf(await adopt(world))).toEqual([]);
  await world.runFor('5m');
  expect((await readClaims(world.tables)).map(({ drift }) => drift)).toEqual([undefined, undefined, undefined]);
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 1, terminated: 0 } });
});

test('an instance whose launch was never recorded gets a NodeClaim', async () => {
  const world = await startWorld([deployment('web')]);
  world.faultOnce('fleet.createFleet', { kind: 'kill', when: 'after' });
  await world.runUntil(() => world.history.launches.length > 0);
  expect(errorsOf(await release(world))).toEqual([]);
  await expectReadyForKarpenter(world);
  expect(world.machines.alive()).toHaveLength(1);
});

test('a drain is left for Karpenter to finish, and a move is called off', async () => {
  const guarded = [pod('guarded', { node: 'a' }), pdb('guarded', { maxUnavailable: 0 })];
  const pool = nodePool({ disruption: { ...STILL, budgets: [{ nodes: '100%' }] } });
  const world = await startWorld([pool, node('a'), node('b'), pod('big', { node: 'b', cpu: '1900m' }), ...guarded]);
  await world.runFor('2m');
  const draining = (await readClaims(world.tables)).find(({ nodeName }) => nodeName === 'a').name;
  world.delete('Node', 'a');
  await world.runFor('3m');
  world.patch('NodePool', 'default', { spec: { template: { metadata: { labels: { team: 'new' } } } } });
  await world.runUntil(() => world.tables.items('state').some(({ pk }) => pk === 'MOVE'));

  expect(errorsOf(await release(world))).toEqual([]);
  await expectReadyForKarpenter(world);
  expect(world.find('NodeClaim', draining).metadata.deletionTimestamp).toBeDefined();
  expect(world.find('Node', 'b').spec.taints ?? []).toEqual([]);
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { terminated: 0 } });
});

test('a node that Karpenter would collect fails the release', async () => {
  const world = await karpenterWorld(['a']);
  world.patch('Node', 'a', { metadata: { ownerReferences: [] } });
  world.patch('NodeClaim', 'default-a', { metadata: { finalizers: [] } });
  world.delete('NodeClaim', 'default-a');
  expect(errorsOf(await release(world))).toEqual([expect.stringContaining(`would terminate ${idOf('a')}`)]);
});

test('a Karpenter that starts by surprise is given the nodes, without the reservation taint', async () => {
  const world = await startWorld([
    nodePool({ disruption: STILL }),
    node('a'),
    deployment('big', { cpu: '9', replicas: 2 }),
  ]);
  await world.runUntil(() => taintsOn(world).includes('tenon.sh/reserved'));
  runKarpenter(world);
  await world.runFor('30s');
  expect(await modeOf(world)).toBe('shadow');
  expect(taintsOn(world)).toContain('tenon.sh/reserved');
  await world.runFor('3m');
  await expectReadyForKarpenter(world);
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 2, terminated: 0 } });
});

test.each([
  ['`tenon release`', release],
  ["Karpenter's start", runKarpenter],
])("after %s, tenon's cordon is lifted from a node that was starting", async (_, handBack) => {
  const world = await startWorld([daemonSet('csi'), deployment('web')]);
  const cordoned = () =>
    world.api
      .all('Node')
      .filter(({ spec, metadata }) => spec.unschedulable || metadata.annotations?.['tenon.sh/cordoned']);
  await world.runUntil(() => cordoned().length > 0);
  await handBack(world);
  await world.runFor('5m');
  expect([await modeOf(world), await readClaims(world.tables), cordoned()]).toEqual(['shadow', [], []]);
  expect(taintsOn(world)).toEqual([]);
  expect(world.summary().pods.pending).toBe(0);
});
