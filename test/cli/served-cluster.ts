import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderWith } from './files.ts';

/** Serves these lists on the loopback address, as the context `test` of a kubeconfig. */
export async function servedCluster(lists, status = 200) {
  const methods = new Set();
  const server = createServer(({ method, url }, response) => {
    methods.add(method);
    const items = lists[url.split('?')[0].split('/').at(-1)] ?? [];
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(
      JSON.stringify(status === 200 ? { metadata: { resourceVersion: '1' }, items } : { message: 'pods is forbidden' }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const config = {
    clusters: [
      {
        name: 'test',
        cluster: { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true },
      },
    ],
    users: [{ name: 'test', user: { token: 'test' } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
  };
  return { methods, env: { KUBECONFIG: join(folderWith({ config }), 'config') } };
}
