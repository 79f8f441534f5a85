import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { tenon } from '../command.ts';
import { folderWith, NODE_CLASS, NODE_POOL } from '../files.ts';

/** Serves these lists on the loopback address, as the context `test` of a kubeconfig. */
async function cluster(lists, status = 200) {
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

const pod = (name, reason) => ({
  metadata: { name, namespace: 'shop' },
  spec: { containers: [{ name: 'main', resources: { requests: { cpu: '3' } } }] },
  status: { conditions: [{ type: 'PodScheduled', status: 'False', reason }] },
});

test("plans a cluster's unschedulable pods in the zones of its subnets, and only reads", async () => {
  const status = { subnets: [{ id: 'subnet-1', zone: 'eu-west-2d', zoneID: 'euw2-az4' }] };
  const pods = [pod('web', 'Unschedulable'), pod('gated', 'SchedulingGated')];
  const { env, methods } = await cluster({
    nodepools: [parse(NODE_POOL)],
    ec2nodeclasses: [{ ...parse(NODE_CLASS), status }],
    pods,
  });
  const { stdout, stderr } = await tenon(['plan', '--context', 'test', '-o', 'json'], { env });
  expect(stderr).toBe('');
  expect(JSON.parse(stdout).nodes).toMatchObject([
    { instanceType: 'm5.xlarge', zone: 'eu-west-2d', pods: ['shop/web'] },
  ]);
  expect([...methods]).toEqual(['GET']);
});

test('a cluster that refuses is a failure, and a context that does not exist is refused input', async () => {
  const { env } = await cluster({}, 403);
  expect(await tenon(['plan', '--context', 'test'], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('pods is forbidden'),
  });
  expect(await tenon(['plan', '--context', 'prod'], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Its contexts are: test'),
  });
});
