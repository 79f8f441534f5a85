import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { tenon } from '../command.ts';
import { NODE_CLASS, NODE_POOL } from '../files.ts';
import { servedCluster } from '../served-cluster.ts';

const pod = (name, reason) => ({
  metadata: { name, namespace: 'shop' },
  spec: { containers: [{ name: 'main', resources: { requests: { cpu: '3' } } }] },
  status: { conditions: [{ type: 'PodScheduled', status: 'False', reason }] },
});

test("plans a cluster's unschedulable pods in the zones of its subnets, and only reads", async () => {
  const status = { subnets: [{ id: 'subnet-1', zone: 'eu-west-2d', zoneID: 'euw2-az4' }] };
  const pods = [pod('web', 'Unschedulable'), pod('gated', 'SchedulingGated')];
  const { env, methods } = await servedCluster({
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
  const { env } = await servedCluster({}, 403);
  expect(await tenon(['plan', '--context', 'test'], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('pods is forbidden'),
  });
  expect(await tenon(['plan', '--context', 'prod'], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Its contexts are: test'),
  });
});
