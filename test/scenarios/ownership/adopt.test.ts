import { expect, test } from 'vitest';
import { adoptCluster } from '../../../cli/adopt/adopt.ts';
import { readClaims } from '../../../core/store/claims.ts';
import { oneOf } from '../support/manifests.ts';
import { auditTrail } from '../support/world.ts';
import {
  adopt,
  DEPLOYMENT,
  during,
  errorsOf,
  idOf,
  KARPENTER_TAGS,
  karpenterWorld,
  lease,
  modeOf,
  nodeClaim,
  outsideState,
} from './support.ts';

const events = (world) => auditTrail(world).map(({ event }) => event);

test('nodes are adopted with no drift and no eviction, and follow their pool from then on', async () => {
  const world = await karpenterWorld();
  world.patch('Node', 'a', { spec: { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] } });
  expect(errorsOf(await adopt(world))).toEqual([]);
  expect(world.find('Node', 'a').spec.taints).toEqual([]);
  expect(world.find('Node', 'a').metadata.ownerReferences).toEqual([]);
  expect(world.machines.get(idOf('a')).tags).toMatchObject({
    [DEPLOYMENT]: 'simulated',
    'karpenter.sh/nodeclaim': 'default-a',
  });
  expect(world.find('NodeClaim', 'default-a').metadata.annotations).toMatchObject({
    [DEPLOYMENT]: 'simulated',
    'karpenter.k8s.aws/instance-profile-name': 'simulated_123',
  });

  await world.runFor('10m');
  expect(await modeOf(world)).toBe('active');
  expect(events(world).sort()).toEqual(['Adopted', 'Adopted', 'ModeChanged', 'ModeChanged']);
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 0, terminated: 0 } });
  const before = outsideState(world);
  expect((await during(world, adoptCluster(world.context))).lines[0]).toContain('adopted 0 NodeClaims');
  expect(outsideState(world)).toBe(before);

  world.patch('NodePool', 'default', { spec: { template: { metadata: { labels: { team: 'new' } } } } });
  await world.runUntil(() => world.history.terminations.length === 2);
});

const excludeLarge = {
  spec: { template: { spec: { requirements: [oneOf('node.kubernetes.io/instance-type', 'm5.xlarge')] } } },
};

test.each([
  ['a dry run', () => {}, { dryRun: true }, []],
  ['a running Karpenter', (world) => world.scale('kube-system/karpenter', 2), {}, [/running: see Deployment/]],
  ['a live lease', (world) => world.apply(lease(world)), {}, [/running: see Lease/]],
  [
    'drift that Karpenter has not seen',
    (world) => world.patch('NodePool', 'default', excludeLarge),
    {},
    [/replace 2 nodes/],
  ],
  ['an instance too new to be listed', (world) => world.apply(nodeClaim('new', idOf('f'))), {}, [/not yet list 1/]],
])('%s changes nothing', async (_, arrange, options, errors) => {
  const world = await karpenterWorld();
  arrange(world);
  const before = outsideState(world);
  expect(errorsOf(await adopt(world, options))).toEqual(errors.map((error) => expect.stringMatching(error)));
  expect(outsideState(world)).toBe(before);
  expect(await readClaims(world.tables)).toEqual([]);
  expect(await modeOf(world)).toBe('shadow');
});

test('with --allow-drift, such nodes are adopted and then replaced', async () => {
  const world = await karpenterWorld(['a']);
  world.patch('NodePool', 'default', excludeLarge);
  const result = await adopt(world, { allowDrift: true });
  expect([errorsOf(result), result.lines[0]]).toEqual([[], expect.stringMatching(/default-a.*would drift.*m5.xlarge/)]);
  await world.runUntil(() => world.history.terminations.length === 1);
});

test('a rollout that Karpenter had begun goes on, for the drifted node only', async () => {
  const world = await karpenterWorld();
  const conditions = [{ type: 'Drifted', status: 'True', reason: 'NodePoolDrifted' }];
  world.patch('NodeClaim', 'default-a', { status: { conditions } });
  expect(errorsOf(await adopt(world))).toEqual([]);
  await world.settle();
  expect(world.history.terminations.map(({ id }) => id)).toEqual([idOf('a')]);
});

test('what Karpenter left half done is finished or dropped', async () => {
  const world = await karpenterWorld(['a', 'b', 'c', 'd'], { more: [nodeClaim('unlaunched')] });
  world.delete('NodeClaim', 'default-a');
  world.machines.terminate(idOf('b'), 'ec2');
  world.patch('Node', 'c', {
    metadata: { labels: { 'karpenter.sh/registered': null, 'karpenter.sh/initialized': null } },
  });
  const unrecorded = world.machines.add({ ...world.machines.get(idOf('d')), id: idOf('e') });
  expect(errorsOf(await adopt(world))).toEqual([]);
  await world.runFor('5m');
  expect(world.api.all('NodeClaim').map(({ metadata }) => metadata.name)).toEqual(['default-c', 'default-d']);
  expect(world.api.all('Node').map(({ metadata }) => metadata.name)).toEqual(['c', 'd']);
  expect(world.find('Node', 'c').metadata.labels['karpenter.sh/initialized']).toBe('true');
  expect(world.history.evictions.map(({ pod, how }) => `${pod} ${how}`)).toEqual(['default/on-a evicted']);
  const story = auditTrail(world).filter(({ claimName }) => claimName === 'default-a');
  expect(story.map(({ event }) => event).slice(0, 2)).toEqual(['Adopted', 'Deleting']);
  expect(world.machines.get(unrecorded.id).endedBy).toBe('tenon');
});

test("other people's nodes are not touched", async () => {
  const world = await karpenterWorld(['a', 'b', 'c', 'd'], {
    more: [nodeClaim('auto', idOf('f'), 'eks.amazonaws.com')],
  });
  const { 'kubernetes.io/cluster/simulated': _, ...unowned } = KARPENTER_TAGS;
  world.machines.add({ ...world.machines.get(idOf('b')), tags: unowned });
  world.machines.tag(idOf('c'), { [DEPLOYMENT]: 'another' });
  const group = { 'kubernetes.io/cluster/simulated': 'owned', 'eks:nodegroup-name': 'system' };
  world.machines.add({ ...world.machines.get(idOf('d')), id: idOf('e'), tags: group });
  const theirs = () => [
    ['b', 'c', 'e'].map((name) => [world.machines.get(idOf(name)), world.find('Node', name)]),
    ['default-b', 'default-c', 'auto'].map((name) => world.find('NodeClaim', name)),
  ];
  const before = structuredClone(theirs());
  await adopt(world);
  await world.runFor('25m');
  expect((await readClaims(world.tables)).map(({ name }) => name)).toEqual(['default-a', 'default-d']);
  expect(theirs()).toEqual(before);
});

test('an adoption cut off at any write stays in shadow mode, and the next one finishes it', async () => {
  const world = await karpenterWorld(['a']);
  await world.runFor('70s');
  let cuts = 0;
  let hasCut = true;
  // Each run gets one write further than the last, as it skips what is done.
  for (; hasCut; cuts++) {
    let left = 1;
    hasCut = false;
    const failing = (port, method) =>
      new Proxy(port, {
        get:
          (target, name) =>
          (...args) => {
            if (name !== method || left-- > 0) return target[name](...args);
            hasCut = true;
            return Promise.reject(new Error('cut off'));
          },
      });
    const { kube, fleet, tables } = world.context;
    const ports = {
      kube: failing(kube, 'patch'),
      fleet: failing(fleet, 'tagInstance'),
      tables: failing(tables, 'write'),
    };
    await during(
      world,
      adoptCluster({ ...world.context, ...ports }).catch(() => {}),
    );
    expect(await modeOf(world)).toBe(hasCut ? 'shadow' : 'active');
    await world.runFor('1m');
  }
  expect(cuts).toBeGreaterThan(5);
  expect(events(world).sort()).toEqual(['Adopted', 'ModeChanged', 'ModeChanged']);
  expect(world.find('NodeClaim', 'default-a').metadata.annotations[DEPLOYMENT]).toBe('simulated');
  expect(world.summary().evictions).toBe(0);
});
