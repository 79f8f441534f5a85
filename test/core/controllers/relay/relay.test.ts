import { describe, expect, test } from 'vitest';
import { readCluster } from '../../../../core/providers/kube/read-cluster.ts';
import { readOwnership } from '../../../../core/store/ownership.ts';
import { seededRandom } from '../../../../sim/random.ts';
import {
  boundPod,
  daemonSet,
  limitRange,
  node,
  object,
  oneOfEach,
  ownedBy,
  pendingPod,
} from '../../model/cluster/objects.ts';
import { LIFETIME, MINUTE, Rig, refuse, SECOND, SNAPSHOT_WAKES } from './rig.ts';

const HANDOVER_AT = LIFETIME - 30 * SECOND;
const lists = (rig) => rig.requests.filter(({ verb }) => verb === 'list').map(({ kind }) => kind);
const podNames = async (rig) => (await rig.snapshot()).cluster.pods.map(({ name }) => name);
const stampOf = async (rig) => (await rig.snapshot()).cluster.nodes[0].lastPodEventAt;

async function expectSnapshotToMatchCluster(rig) {
  const { cluster } = await rig.snapshot();
  const nodes = cluster.nodes.map((stamped) => ({ ...stamped, lastPodEventAt: undefined }));
  expect({ ...cluster, nodes }).toEqual(await readCluster(rig.kube));
}

describe('the lease', () => {
  test('a quiet cluster stays current without another snapshot, at three writes a minute', async () => {
    const rig = await new Rig(oneOfEach()).settled();
    const before = await rig.lease();
    const { cluster } = await rig.snapshot();
    await rig.clock.runFor(10 * MINUTE);
    expect(await rig.lease()).toMatchObject({ snapshotKey: before.snapshotKey, revision: before.revision + 30 });
    expect(await rig.age()).toBeLessThanOrEqual(21 * SECOND);
    expect((await rig.snapshot()).cluster).toBe(cluster);
  });

  test("a quiet cluster's snapshot is written anew after midnight, before the bucket expires the old one", async () => {
    const rig = new Rig(oneOfEach());
    await rig.clock.runFor((12 * 60 - 2) * MINUTE);
    await rig.settled();
    const yesterdays = [...rig.bucket.objects.keys()];
    await rig.clock.runFor(3 * MINUTE);
    for (const key of yesterdays) rig.bucket.objects.delete(key);
    await expectSnapshotToMatchCluster(rig);
  });

  test('a change that wakes nobody is in the snapshot by the next renewal', async () => {
    const rig = await new Rig([object('NodePool', 'p')]).settled();
    rig.api.merge(rig.get('NodePool', 'p'), { status: { nodes: 3 } });
    await rig.clock.runFor(20 * SECOND);
    expect((await rig.snapshot()).cluster.nodePools[0].status).toEqual({ nodes: 3 });
  });

  test('of two relays that start together one works, and a later one leaves at once', async () => {
    const rig = new Rig();
    rig.start();
    rig.start();
    await rig.clock.runFor(MINUTE);
    rig.requests = [];
    rig.start();
    await rig.clock.runFor(0);
    expect(rig.relays.map(({ done }) => done)).toEqual([false, true, true]);
    expect(rig.requests).toEqual([]);
  });

  test('a relay that was cut off leaves when it finds its lease taken, and publishes nothing', async () => {
    const rig = await new Rig().settled();
    rig.tables.write = refuse;
    await rig.clock.runFor(MINUTE);
    delete rig.tables.write;
    rig.start();
    await rig.clock.runFor(MINUTE);
    const { holder, term, snapshotKey } = await rig.lease();
    expect([rig.relays[0].done, holder]).toEqual([true, 'relay-1']);
    expect(await rig.relays[0].result).toBeUndefined();
    expect(snapshotKey).toContain(term);
  });

  test('a write that fails after taking effect does not cost the lease', async () => {
    const rig = new Rig();
    const write = rig.tables.write.bind(rig.tables);
    let count = 0;
    rig.tables.write = async (writes) => {
      const result = await write(writes);
      return count++ % 3 === 0 ? refuse() : result;
    };
    rig.start();
    await rig.clock.runFor(5 * MINUTE);
    expect(rig.relays[0].done).toBe(false);
    expect(await rig.age()).toBeLessThanOrEqual(21 * SECOND);
  });
});

describe('handover', () => {
  test('a successor goes on from the checkpoint: it lists nothing, wakes nobody and keeps the stamps', async () => {
    const rig = await new Rig(oneOfEach()).settled();
    const { cluster } = await rig.snapshot();
    const stamp = await stampOf(rig);
    expect(await rig.wakesWithin(60 * MINUTE)).toEqual([]);
    expect(rig.relays.map(({ done }) => done)).toEqual([true, true, true, true, false]);
    expect(lists(rig)).toEqual([]);
    expect(await stampOf(rig)).toBe(stamp);
    expect((await rig.snapshot()).cluster.pods).toBe(cluster.pods);
    await expectSnapshotToMatchCluster(rig);
  });

  test.each([
    ['in an open batch', -500],
    ['between two relays', SECOND],
  ])('a pod that arrives %s is not missed', async (_, offset) => {
    const rig = new Rig();
    rig.start();
    await rig.clock.runFor(HANDOVER_AT + offset);
    rig.api.apply(pendingPod('p'));
    expect(await rig.wakesWithin(3 * SECOND)).toEqual(['ProvisionRequested']);
    expect(await podNames(rig)).toEqual(['p']);
  });

  test("a DaemonSet from the checkpoint still follows its namespace's LimitRange", async () => {
    const rig = await new Rig([daemonSet('d')]).settled();
    await rig.clock.runFor(LIFETIME);
    rig.api.apply(limitRange('l', { defaultRequest: { cpu: '300m' } }));
    await rig.clock.runFor(20 * SECOND);
    expect((await rig.snapshot()).cluster.daemonSets[0].shape.requests.cpu).toBe(300);
  });

  test('a list that hangs does not hold it up', async () => {
    const rig = new Rig();
    rig.kube.list = () => new Promise(() => {});
    rig.start();
    await rig.clock.runFor(LIFETIME - SECOND);
    expect(rig.relays.map(({ done }) => done)).toEqual([true, false]);
  });

  test('wakes that could not be sent are made up for by the successor', async () => {
    const rig = await new Rig().settled();
    const { send } = rig.context.queues;
    rig.context.queues.send = refuse;
    rig.api.apply(pendingPod('p'));
    await rig.clock.runUntil(() => rig.relays[0].done, LIFETIME);
    rig.context.queues.send = send;
    expect(await rig.wakesWithin(MINUTE)).toEqual(SNAPSHOT_WAKES);
  });

  test('a stopped relay releases the lease and starts no other', async () => {
    const rig = await new Rig().settled();
    rig.relays[0].stop();
    await rig.clock.runFor(MINUTE);
    expect(rig.relays.map(({ done }) => done)).toEqual([true]);
    expect(await rig.lease()).toMatchObject({ heldUntil: 0, handedOver: true });
  });

  test.each([
    ['with a recent snapshot', MINUTE, () => {}],
    ['after a long gap', 60 * MINUTE, () => {}],
    ['if the snapshot has gone', MINUTE, (rig) => rig.bucket.objects.clear()],
    ['if the snapshot is damaged', MINUTE, (rig, key) => rig.bucket.objects.set(key, '{')],
  ])('after a crash, %s, the next relay lists and wakes everyone', async (_, gapMs, harm) => {
    const rig = await new Rig([node('a'), boundPod('old', 'a')]).settled();
    rig.relays[0].kill();
    rig.api.delete(rig.get('Pod', 'old'), 0);
    harm(rig, (await rig.lease()).snapshotKey);
    await rig.clock.runFor(gapMs);
    const revivedAt = rig.clock.now();
    rig.start();
    expect(await rig.wakesWithin(2 * SECOND)).toEqual(SNAPSHOT_WAKES);
    expect(lists(rig)).toContain('Pod');
    expect([await podNames(rig), await stampOf(rig)]).toEqual([[], revivedAt]);
  });

  test('after a crash, a late watch does not make an old snapshot current, and a quiet node keeps its stamp', async () => {
    const rig = await new Rig([node('a'), boundPod('old', 'a')]).settled();
    const stamp = await stampOf(rig);
    rig.relays[0].kill();
    rig.api.apply(pendingPod('new'));
    rig.kube.watches.lagMs = 30 * SECOND;
    await rig.clock.runFor(2 * MINUTE);
    rig.start();
    await rig.clock.runFor(2 * SECOND);
    expect([(await podNames(rig)).sort(), await stampOf(rig)]).toEqual([['new', 'old'], stamp]);
  });
});

describe('watches', () => {
  test('one that drops is resumed without a list', async () => {
    const rig = await new Rig().settled();
    rig.api.apply(pendingPod('p'));
    rig.kube.watches.drop();
    expect(await rig.wakesWithin(2 * SECOND)).toEqual(['ProvisionRequested']);
    expect(lists(rig)).toEqual([]);
  });

  test('after a 410, the new list wakes for what differs and for nothing else', async () => {
    const rig = await new Rig([node('a'), node('b'), pendingPod('p')]).settled();
    rig.api.delete(rig.get('Node', 'b'));
    rig.kube.watches.expire();
    expect(await rig.wakesWithin(500)).toEqual(['NodeChanged b']);
    await rig.clock.runFor(SECOND);
    await expectSnapshotToMatchCluster(rig);
  });

  test('while one kind fails the snapshot grows stale, retries back off, and recovery wakes everyone', async () => {
    const rig = await new Rig().settled();
    rig.admit = ({ kind }) => kind === 'CSINode' && refuse();
    rig.kube.watches.drop();
    await rig.clock.runFor(5 * MINUTE);
    expect(await rig.age()).toBeGreaterThanOrEqual(5 * MINUTE);
    expect(rig.requests.filter(({ kind }) => kind === 'CSINode').length).toBeLessThan(50);
    rig.admit = () => {};
    expect(await rig.wakesWithin(40 * SECOND)).toEqual(SNAPSHOT_WAKES);
    expect(await rig.age()).toBeLessThanOrEqual(21 * SECOND);
  });

  test('one that is accepted and then ends at once proves nothing', async () => {
    const rig = await new Rig().settled();
    rig.kube.watch = async (_, { onOpen }) => {
      onOpen();
      await rig.clock.sleep(100);
      return 'closed';
    };
    rig.kube.watches.drop();
    await rig.clock.runFor(2 * MINUTE);
    expect(await rig.age()).toBeGreaterThanOrEqual(2 * MINUTE);
  });

  test('a kind that is not installed is flagged, ages nothing, and is found later', async () => {
    const rig = new Rig([object('NodePool', 'p')]);
    rig.kube.missingKinds.add('NodePool');
    await rig.settled();
    expect(await rig.wakesWithin(20 * MINUTE)).toEqual([]);
    expect((await rig.snapshot()).cluster).toMatchObject({ missingKinds: ['NodePool'], nodePools: [] });
    expect(await rig.age()).toBeLessThanOrEqual(21 * SECOND);
    rig.kube.missingKinds.clear();
    expect(await rig.wakesWithin(61 * SECOND)).toContain('ManifestsChanged');
    expect((await rig.snapshot()).cluster).toMatchObject({ missingKinds: [], nodePools: [{ kind: 'NodePool' }] });
  });

  test('claims that vanish with their kind are not reported as deleted', async () => {
    const rig = await new Rig([object('NodeClaim', 'c')]).settled();
    rig.kube.missingKinds.add('NodeClaim');
    rig.kube.watches.drop();
    expect(await rig.wakesWithin(MINUTE)).toEqual(['ManifestsChanged', 'DisruptionRequested']);
    expect((await rig.snapshot()).cluster).toMatchObject({ missingKinds: ['NodeClaim'], claimObjects: [] });
  });
});

test.each([
  ['binds', (rig) => rig.api.apply(boundPod('new', 'a')), true],
  ['finishes', (rig) => rig.api.merge(rig.get('Pod', 'p'), { status: { phase: 'Failed' } }), true],
  ['starts terminating', (rig) => rig.api.delete(rig.get('Pod', 'p'), 30), true],
  ['goes', (rig) => rig.api.delete(rig.get('Pod', 'p'), 0), true],
  ['is relabelled', (rig) => rig.api.merge(rig.get('Pod', 'p'), { metadata: { labels: { a: 'b' } } }), false],
  ["is a DaemonSet's", (rig) => rig.api.apply(boundPod('new', 'a', ownedBy('DaemonSet'))), false],
])("a node's last pod event, when a pod %s", async (_, change, moves) => {
  const rig = new Rig([node('a'), boundPod('p', 'a')]);
  const startedAt = rig.clock.now();
  await rig.settled();
  const changedAt = rig.clock.now();
  change(rig);
  await rig.clock.runFor(20 * SECOND);
  expect(await stampOf(rig)).toBe(moves ? changedAt : startedAt);
});

test.each([
  ['is no pod event', [], false],
  ['is one if another of its name is bound there', [boundPod('p', 'a')], true],
])('the deletion of a pod that had finished %s', async (_, successors, moves) => {
  const rig = await new Rig([node('a'), boundPod('p', 'a')]).settled();
  const finishedAt = rig.clock.now();
  rig.api.merge(rig.get('Pod', 'p'), { status: { phase: 'Succeeded' } });
  await rig.clock.runFor(MINUTE);
  rig.api.delete(rig.get('Pod', 'p'));
  for (const pod of successors) rig.api.apply(pod);
  await rig.clock.runFor(20 * SECOND);
  expect([(await podNames(rig)).length, await stampOf(rig)]).toEqual([
    successors.length,
    finishedAt + (moves ? MINUTE : 0),
  ]);
});

describe('ownership', () => {
  const karpenter = object('Deployment', 'k', { metadata: { labels: { 'app.kubernetes.io/name': 'karpenter' } } });

  test('is settled before the first snapshot is written', async () => {
    const rig = new Rig([karpenter]);
    const modes = [];
    rig.bucket.put = async (key) => key.startsWith('snapshots/') && modes.push((await readOwnership(rig.tables))?.mode);
    await rig.settled();
    expect(modes).toEqual(['shadow']);
  });

  test("follows Karpenter's return at once", async () => {
    const rig = await new Rig().settled();
    expect((await readOwnership(rig.tables)).mode).toBe('active');
    rig.api.apply({ ...karpenter, status: { readyReplicas: 1 } });
    await rig.clock.runFor(100);
    expect((await readOwnership(rig.tables)).mode).toBe('shadow');
  });
});

test.each([1, 2, 3, 4, 5])(
  'after an hour of changes and faults the snapshot matches the cluster (seed %i)',
  async (seed) => {
    const rig = new Rig(oneOfEach(), seed);
    const random = seededRandom(seed + 100);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const name = () => `n-${Math.floor(random() * 20)}`;
    const removeOne = (kind) => () => rig.api.all(kind).length > 0 && rig.api.delete(pick(rig.api.all(kind)), 0);
    const outage = (port, method) => () => {
      port[method] = refuse;
      rig.clock.after(random() * MINUTE, () => delete port[method]);
    };
    const changes = [
      () => rig.api.apply(pendingPod(name())),
      () => rig.api.apply(boundPod(name(), name())),
      () => rig.api.apply(node(name())),
      removeOne('Pod'),
      removeOne('Node'),
    ];
    const faults = [
      () => rig.kube.watches.drop(),
      () => rig.kube.watches.expire(),
      () => rig.relays.findLast(({ done }) => !done)?.kill(),
      outage(rig.kube, 'list'),
      outage(rig.kube, 'watch'),
      outage(rig.bucket, 'put'),
      outage(rig.tables, 'write'),
    ];
    rig.kube.pageSize = 3;
    rig.kube.watches.lagMs = 300;
    rig.clock.every(MINUTE, () => rig.start());
    const stops = [
      rig.clock.every(2 * SECOND, () => pick(changes)()),
      rig.clock.every(47 * SECOND, () => pick(faults)()),
    ];
    await rig.clock.runFor(60 * MINUTE);
    for (const stop of stops) stop();
    await rig.clock.runFor(4 * MINUTE);
    await expectSnapshotToMatchCluster(rig);
    expect(await rig.age()).toBeLessThanOrEqual(25 * SECOND);
  },
);
