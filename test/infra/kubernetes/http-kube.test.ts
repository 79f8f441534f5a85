import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { httpKube } from '../../../infra/kubernetes/http-kube.ts';
import { json, stubServer } from './stub-server.ts';

const POD = { kind: 'Pod', namespace: 'shop', name: 'web' };
const OBJECT = { metadata: { name: 'web' }, fieldFromTheFuture: 1 };
const ok = json(200, OBJECT);
const status = (code, message = 'refused', details) => json(code, { kind: 'Status', code, message, details });

async function kubeWith(answers, timeouts) {
  const { url, requests } = await stubServer(answers);
  let tokens = 0;
  const getAccess = async () => ({
    server: url,
    options: { headers: { authorization: `Bearer ${++tokens}` } },
    validUntil: Infinity,
  });
  return { kube: httpKube(getAccess, timeouts), requests };
}

const TEST = [{ op: 'test', path: '/metadata/uid', value: 'u' }];
const calls = {
  list: (kube) => kube.list({ kind: 'Pod' }),
  get: (kube) => kube.get(POD),
  create: (kube) => kube.create({ apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', metadata: { name: 'c' } }),
  patch: (kube) => kube.patch({ kind: 'Node', name: 'a' }, { status: { note: 'é' } }, 'status'),
  jsonPatch: (kube) => kube.jsonPatch(POD, TEST),
  delete: (kube) => kube.delete(POD, { uid: 'u', gracePeriodSeconds: 0 }),
  evict: (kube) => kube.evict({ ...POD, uid: 'u' }),
};

test.each([
  ['get', 'GET /api/v1/namespaces/shop/pods/web', undefined, undefined],
  ['create', 'POST /apis/karpenter.sh/v1/nodeclaims', 'json', { kind: 'NodeClaim' }],
  ['patch', 'PATCH /api/v1/nodes/a/status', 'merge-patch+json', { status: { note: 'é' } }],
  ['jsonPatch', 'PATCH /api/v1/namespaces/shop/pods/web', 'json-patch+json', TEST],
  ['delete', 'DELETE /api/v1/namespaces/shop/pods/web', 'json', { gracePeriodSeconds: 0, preconditions: { uid: 'u' } }],
  [
    'evict',
    'POST /api/v1/namespaces/shop/pods/web/eviction',
    'json',
    { kind: 'Eviction', deleteOptions: { preconditions: { uid: 'u' } } },
  ],
])('%s sends %s', async (call, line, type, body) => {
  const { kube, requests } = await kubeWith([ok]);
  await calls[call](kube);
  const [{ method, url, headers }] = requests;
  expect([`${method} ${url}`, headers['content-type']]).toEqual([line, type && `application/${type}`]);
  expect(requests).toMatchObject([{ body }]);
});

const SEVERAL = 'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.';

test.each([
  ['get', ok, OBJECT],
  ['get', status(404), undefined],
  ['list', (response) => response.writeHead(404).end('404 page not found'), 'missing'],
  ['list', status(410), 'expired'],
  ['create', status(409), 'conflict'],
  ['patch', status(404), 'missing'],
  ['jsonPatch', status(422, 'the server rejected our request due to an error in our request', {}), 'conflict'],
  ['delete', status(404), undefined],
  ['delete', status(409), undefined],
  ['evict', json(201, {}), { kind: 'evicted' }],
  ['evict', status(404), { kind: 'gone' }],
  ['evict', status(409, 'UID differs', { kind: 'Pod' }), { kind: 'gone' }],
  ['evict', status(409, 'busy', { kind: 'poddisruptionbudgets' }), { kind: 'blocked', message: 'busy' }],
  ['evict', status(429, 'budget'), { kind: 'blocked', message: 'budget' }],
  ['evict', status(500, SEVERAL), { kind: 'blocked', message: SEVERAL }],
])('%s gives an expected reply as a value (%#)', async (call, answer, want) => {
  const { kube, requests } = await kubeWith([answer]);
  expect(await calls[call](kube)).toEqual(want);
  expect(requests).toHaveLength(1);
});

test.each([
  ['list', status(403, 'pods is forbidden'), { code: '403', message: 'pods is forbidden' }],
  ['jsonPatch', status(422, 'policy', { causes: [{ message: 'no' }] }), { code: '422' }],
  ['evict', status(500, 'etcd is down'), { code: '500' }],
  [
    'get',
    (response) => response.writeHead(502).end('<h1>Bad\nGateway</h1>'),
    { code: '502', message: '<h1>Bad Gateway</h1>' },
  ],
  [
    'get',
    (response) => response.end('{"env":"SECRET'),
    { code: 'InvalidReply', message: expect.not.stringContaining('SECRET') },
  ],
  ['get', (response) => response.destroy(), { code: 'ECONNRESET' }],
  ['get', json(429, {}, { 'retry-after': '0' }), { code: '429' }],
  ['get', status(401), { code: '401' }],
])('%s throws any other as a ServiceError (%#)', async (call, answer, want) => {
  const { kube } = await kubeWith([answer]);
  await expect(calls[call](kube)).rejects.toMatchObject({ name: 'ServiceError', ...want });
});

test.each([
  ['never starts', () => {}],
  ['never ends', (response) => response.write('{')],
])('a reply that %s times out', async (_, answer) => {
  const { kube } = await kubeWith([answer], { requestMs: 50, pageMs: 50 });
  await expect(calls.get(kube)).rejects.toMatchObject({ code: 'Timeout' });
});

test('a list is paged, selected, and its items given their kind', async () => {
  const page = json(200, { metadata: { resourceVersion: '7', continue: 'next' }, items: [OBJECT] });
  const { kube, requests } = await kubeWith([page]);
  const listed = await kube.list({ kind: 'Deployment', labelSelector: 'a/b=c' }, 'x+y');
  expect(requests[0].url).toBe('/apis/apps/v1/deployments?labelSelector=a%2Fb%3Dc&limit=500&continue=x%2By');
  const items = [{ ...OBJECT, apiVersion: 'apps/v1', kind: 'Deployment' }];
  expect(listed).toEqual({ items, resourceVersion: '7', continueToken: 'next' });
});

test('an empty name is refused, since its path would be that of the collection', async () => {
  const { kube, requests } = await kubeWith([ok]);
  await expect(kube.delete({ kind: 'Node', name: '' })).rejects.toThrow('not the name');
  expect(requests).toEqual([]);
});

test('requests share a token and a connection, and go on when the server has closed it', async () => {
  const { kube, requests } = await kubeWith([ok, (response) => response.destroy(), ok]);
  expect([await calls.get(kube), await calls.get(kube)]).toEqual([OBJECT, OBJECT]);
  expect(requests.map(({ port }) => port === requests[0].port)).toEqual([true, true, false]);
  expect(new Set(requests.map(({ headers }) => headers.authorization)).size).toBe(1);
});

test('a 401 renews the token, and a busy server is asked again', async () => {
  const { kube, requests } = await kubeWith([status(401), json(429, {}, { 'retry-after': '0' }), ok]);
  expect(await calls.get(kube)).toEqual(OBJECT);
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer 1', 'Bearer 2', 'Bearer 2']);
});

describe('watch', () => {
  const line = (type, object) => `${JSON.stringify({ type, object })}\n`;

  async function watchWith(answer, onEvent = () => {}) {
    const { kube, requests } = await kubeWith([answer]);
    const controller = new AbortController();
    const seen = [];
    const ending = await kube.watch(
      { kind: 'Pod' },
      {
        resourceVersion: '7',
        timeoutSeconds: 60,
        signal: controller.signal,
        onOpen: () => seen.push('open'),
        onEvent: (event) => seen.push(event) && onEvent(controller),
      },
    );
    return { ending, seen, url: requests[0].url };
  }

  test('reads events that are split anywhere, even inside a character', async () => {
    const object = { metadata: { name: 'é€' } };
    const bytes = Buffer.from(line('ADDED', object) + line('BOOKMARK', { metadata: { resourceVersion: '9' } }));
    const trickle = async (response) => {
      for (let start = 0; start < bytes.length; start += 2)
        await setTimeout(1, response.write(bytes.subarray(start, start + 2)));
      response.end();
    };
    expect(await watchWith(trickle)).toEqual({
      ending: 'closed',
      seen: ['open', { type: 'ADDED', object }, { type: 'BOOKMARK', resourceVersion: '9' }],
      url: '/api/v1/pods?watch=true&allowWatchBookmarks=true&resourceVersion=7&timeoutSeconds=60',
    });
  });

  test.each([
    ['a 410 in the stream', (response) => response.write(line('ERROR', { code: 410 })), 'expired'],
    ['a 410', status(410), 'expired'],
    ['a 404', status(404), 'missing'],
  ])('ends on %s', async (_, answer, want) => {
    expect((await watchWith(answer)).ending).toBe(want);
  });

  test('is closed by its signal', async () => {
    const { ending } = await watchWith(
      (response) => response.write(line('ADDED', OBJECT)),
      (controller) => controller.abort(),
    );
    expect(ending).toBe('closed');
  });

  test.each([
    [
      'another error in the stream',
      (response) => response.end(line('ERROR', { code: 504, message: 'too large' })),
      '504',
    ],
    ['a broken connection', (response) => response.write('{"ty', () => response.destroy()), 'ECONNRESET'],
  ])('throws on %s', async (_, answer, code) => {
    await expect(watchWith(answer)).rejects.toMatchObject({ name: 'ServiceError', code });
  });
});
