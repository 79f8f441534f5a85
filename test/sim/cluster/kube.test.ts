import { expect, test } from 'vitest';
import { VirtualClock } from '../../../sim/clock.ts';
import { ApiServer } from '../../../sim/cluster/api-server.ts';
import { FakeKube } from '../../../sim/cluster/kube.ts';
import { nodePool, pod } from '../../scenarios/support/manifests.ts';

const POOL = { kind: 'NodePool', name: 'default' };
const POD = { kind: 'Pod', namespace: 'default', name: 'a' };

function serve(...objects) {
  const clock = new VirtualClock();
  const api = new ApiServer(clock, objects);
  const kube = new FakeKube(api);
  const watch = (selection, resourceVersion = String(api.version)) => {
    const events = [];
    const onEvent = ({ type, object }) => object && events.push(`${type} ${object.metadata.name}`);
    const signal = new AbortController().signal;
    return {
      events,
      ending: kube.watch(selection, { resourceVersion, timeoutSeconds: 60, signal, onOpen() {}, onEvent }),
    };
  };
  return { clock, api, kube, watch };
}

const namesIn = ({ items }) => items.map(({ metadata }) => metadata.name).join();

test('the pages of a list are one snapshot, until its token expires', async () => {
  const { clock, api, kube } = serve(pod('c'), pod('a'), pod('b'));
  kube.pageSize = 2;
  const first = await kube.list({ kind: 'Pod' });
  api.apply(pod('d'));
  const second = await kube.list({ kind: 'Pod' }, first.continueToken);
  expect([namesIn(first), namesIn(second), second.resourceVersion]).toEqual(['a,b', 'c', first.resourceVersion]);
  await clock.runFor(301_000);
  expect(await kube.list({ kind: 'Pod' }, first.continueToken)).toBe('expired');
});

test.each([
  [{ labelSelector: 'app=a' }, 'a'],
  [{ labelSelector: 'app in (a, c),!tier' }, 'a'],
  [{ labelSelector: 'tier,app!=a' }, 'c'],
  [{ fieldSelector: 'spec.nodeName=n1' }, 'b'],
  [{ fieldSelector: 'spec.nodeName=,metadata.name!=a' }, 'c'],
])('selects by %o', async (selectors, want) => {
  const { kube } = serve(pod('a'), pod('b', { node: 'n1' }), pod('c', { labels: { tier: 'x' } }));
  expect(namesIn(await kube.list({ kind: 'Pod', ...selectors }))).toBe(want);
});

test('a watch replays history, lags, and follows objects out of its selection', async () => {
  const { clock, api, kube, watch } = serve();
  const since = String(api.version);
  const created = api.apply(pod('a'));
  kube.watches.lagMs = 10_000;
  const { events, ending } = watch({ kind: 'Pod', labelSelector: 'app=a' }, since);
  api.merge(created, { metadata: { labels: { app: 'z' } } });
  await clock.runFor(9000);
  expect(events).toEqual([]);
  expect(await clock.run(ending)).toBe('closed');
  expect(events).toEqual(['ADDED a', 'DELETED a']);
});

test('a watch from before the history is a 410', async () => {
  const { clock, api, watch } = serve();
  const since = String(api.version);
  api.apply(pod('a'));
  await clock.runFor(600_000);
  api.apply(pod('b'));
  expect(await watch({ kind: 'Pod' }, since).ending).toBe('expired');
});

test('a patch with an old resource version conflicts, and one that changes nothing is no write', async () => {
  const { kube } = serve(nodePool());
  const { resourceVersion } = (await kube.get(POOL)).metadata;
  const changed = await kube.patch(POOL, { metadata: { resourceVersion }, spec: { weight: 1 } });
  expect(changed.metadata.generation).toBe(2);
  expect(await kube.patch(POOL, { metadata: { resourceVersion }, spec: { weight: 2 } })).toBe('conflict');
  expect(await kube.patch(POOL, { spec: { weight: 1 } })).toBe(changed);
});

test('status and spec are written apart', async () => {
  const { kube } = serve(nodePool());
  await kube.patch(POOL, { spec: { weight: 1 }, status: { nodes: 1 } });
  const { spec, status, metadata } = await kube.patch(
    POOL,
    { spec: { weight: 2 }, status: { resources: {} } },
    'status',
  );
  expect([spec.weight, status, metadata.generation]).toEqual([1, { resources: {} }, 2]);
});

test('a JSON patch adds only if its test holds', async () => {
  const { kube } = serve(pod('a'));
  const { uid } = (await kube.get(POD)).metadata;
  const adding = (value) => [
    { op: 'test', path: '/metadata/uid', value },
    { op: 'add', path: '/spec/tolerations/-', value: { key: 'k' } },
  ];
  expect(await kube.jsonPatch(POD, adding('another'))).toBe('conflict');
  expect((await kube.jsonPatch(POD, adding(uid))).spec.tolerations.at(-1)).toEqual({ key: 'k' });
});

test('a finalizer holds a deleted object, which takes no new one', async () => {
  const { kube } = serve(nodePool());
  await kube.patch(POOL, { metadata: { finalizers: ['a'] } });
  await kube.delete(POOL);
  await expect(kube.patch(POOL, { metadata: { finalizers: ['a', 'b'] } })).rejects.toMatchObject({ code: '422' });
  await kube.patch(POOL, { metadata: { finalizers: [] } });
  expect(await kube.get(POOL)).toBeUndefined();
});

test("a bound pod's grace period can be shortened and not lengthened", async () => {
  const { clock, kube } = serve(pod('a', { node: 'n1' }));
  const secondsLeftAfter = async (gracePeriodSeconds) => {
    await kube.delete(POD, { gracePeriodSeconds });
    return (Date.parse((await kube.get(POD))?.metadata.deletionTimestamp) - clock.now()) / 1000;
  };
  expect([await secondsLeftAfter(undefined), await secondsLeftAfter(60), await secondsLeftAfter(5)]).toEqual([
    30, 30, 5,
  ]);
  await kube.delete(POD, { gracePeriodSeconds: 0 });
  expect(await kube.get(POD)).toBeUndefined();
});
