import { expect, test } from 'vitest';
import { expandToCluster } from '../../../cli/input/expand.ts';
import { isProvisionable } from '../../../core/model/cluster/pods.ts';
import { inspect } from '../files.ts';

const API_VERSIONS = {
  Job: 'batch/v1',
  PodDisruptionBudget: 'policy/v1',
  PriorityClass: 'scheduling.k8s.io/v1',
  StorageClass: 'storage.k8s.io/v1',
  RuntimeClass: 'node.k8s.io/v1',
};
const object = (kind, name, fields, metadata) => ({
  apiVersion: API_VERSIONS[kind] ?? 'v1',
  kind,
  metadata: { name, ...metadata },
  ...fields,
});
const containers = [{ name: 'main' }];
const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name, controller: true }] });
const node = (name, spec) => object('Node', name, { spec });

function workload(kind, name, spec, podSpec, metadata) {
  const template = { metadata: { labels: { app: name } }, spec: { containers, ...podSpec } };
  return {
    ...object(kind, name, { spec: { template, ...spec } }, metadata),
    apiVersion: API_VERSIONS[kind] ?? 'apps/v1',
  };
}

const running = (name, metadata, status) =>
  object('Pod', name, { spec: { containers, nodeName: 'n1' }, status }, metadata);

async function expand(...objects) {
  const input = await inspect({ 'in.json': objects });
  expect(input.errors).toBe('');
  const { cluster, warnings } = expandToCluster(input.objects);
  expect(cluster.unreadable).toEqual([]);
  return {
    ...cluster,
    pending: cluster.pods.filter(isProvisionable),
    warnings: warnings.map(({ summary }) => summary),
  };
}

const web = workload('Deployment', 'web', { replicas: 2 });
const replicaSet = workload('ReplicaSet', 'web-7d4', { replicas: 2 }, {}, ownedBy('Deployment', 'web'));
const cases = {
  'one replica by default': [[workload('Deployment', 'web')], ['web-0']],
  'none for zero replicas': [[workload('Deployment', 'web', { replicas: 0 })], []],
  'a ReplicaSet without its Deployment': [[replicaSet], ['web-7d4-0', 'web-7d4-1']],
  'a Deployment with its ReplicaSet, once': [
    [web, replicaSet],
    ['web-0', 'web-1'],
  ],
  'only those that a Deployment lacks': [
    [web, replicaSet, running('web-7d4-x', ownedBy('ReplicaSet', 'web-7d4'))],
    ['web-0'],
  ],
  'the same without the ReplicaSet': [
    [web, running('web-7d4-x', { ...ownedBy('ReplicaSet', 'web-7d4'), labels: { 'pod-template-hash': '7d4' } })],
    ['web-0'],
  ],
  'a successor for a failed pod': [
    [web, running('web-0', ownedBy('ReplicaSet', 'web'), { phase: 'Failed' })],
    ['web-1', 'web-2'],
  ],
  "a StatefulSet's missing ordinals": [
    [
      workload('StatefulSet', 'db', { replicas: 3, ordinals: { start: 1 } }),
      running('db-2', ownedBy('StatefulSet', 'db')),
    ],
    ['db-1', 'db-3'],
  ],
  'distinct names for workloads of one name': [
    [web, workload('StatefulSet', 'web')],
    ['web-0', 'web-1', 'web-2'],
  ],
  "a Job's parallelism, up to what is left": [
    [{ ...workload('Job', 'etl', { parallelism: 5, completions: 6 }), status: { succeeded: 4 } }],
    ['etl-0', 'etl-1'],
  ],
  'none for a suspended Job': [[workload('Job', 'etl', { suspend: true })], []],
  'none for a finished Job': [
    [{ ...workload('Job', 'etl'), status: { conditions: [{ type: 'Failed', status: 'True' }] } }],
    [],
  ],
  'a bare Pod': [[object('Pod', 'solo', { spec: { containers } })], ['solo']],
  'none behind a scheduling gate': [[workload('Deployment', 'web', {}, { schedulingGates: [{ name: 'quota' }] })], []],
};
for (const [name, [objects, names]] of Object.entries(cases)) {
  test(`pending pods: ${name}`, async () => {
    expect((await expand(...objects)).pending.map((pod) => pod.name)).toEqual(names);
  });
}

test('pods get LimitRange defaults, a priority and their runtime overhead', async () => {
  const { pending, warnings } = await expand(
    object('LimitRange', 'defaults', { spec: { limits: [{ type: 'Container', default: { cpu: '400m' } }] } }),
    object('PriorityClass', 'usual', { value: 5, globalDefault: true }),
    object('PriorityClass', 'high', { value: 900 }),
    object('RuntimeClass', 'kata', { overhead: { podFixed: { cpu: '250m' } } }),
    workload('Deployment', 'a', { replicas: 2 }),
    workload('Deployment', 'b', {}, { priorityClassName: 'high', runtimeClassName: 'kata' }),
    workload('Deployment', 'c', {}, { priorityClassName: 'absent' }, { namespace: 'other' }),
  );
  expect(pending.map(({ shape }) => [shape.requests.cpu, shape.priority])).toEqual([
    [400, 5],
    [400, 5],
    [650, 900],
    [undefined, 0],
  ]);
  expect(warnings).toEqual(['PriorityClass "absent" is not in the input, so its pods get priority 0']);
});

test('claim templates make a claim for each pod, unless it exists', async () => {
  const { pending, volumeClaims, warnings } = await expand(
    object(
      'StorageClass',
      'gp3',
      { provisioner: 'ebs.csi.aws.com' },
      { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    ),
    object('PersistentVolumeClaim', 'data-db-0', { spec: { volumeName: 'disk' } }),
    workload('StatefulSet', 'db', { replicas: 2, volumeClaimTemplates: [{ metadata: { name: 'data' } }] }),
    workload(
      'Job',
      'etl',
      {},
      { volumes: [{ name: 'tmp', ephemeral: { volumeClaimTemplate: { spec: { storageClassName: 'fast' } } } }] },
    ),
  );
  expect(pending.map((pod) => pod.volumeClaims)).toEqual([['data-db-0'], ['data-db-1'], ['etl-0-tmp']]);
  expect(volumeClaims).toMatchObject([
    { volumeName: 'disk', bindCompleted: true },
    { storageClassName: 'gp3' },
    { storageClassName: 'fast' },
  ]);
  expect(warnings).toEqual(['StorageClass "fast" is not in the input, so it is taken to make volumes in any zone']);
});

test('a DaemonSet has one pod on each node that it runs on', async () => {
  const tainted = node('n3', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] });
  const { pods } = await expand(
    node('n1'),
    node('n2'),
    tainted,
    workload('DaemonSet', 'logs'),
    running('logs-x', ownedBy('DaemonSet', 'logs')),
  );
  expect(pods.map(({ name, nodeName }) => `${name} ${nodeName}`)).toEqual(['logs-n2 n2', 'logs-x n1']);
});

test.each([
  [{ minAvailable: 1 }, undefined, 2],
  [{ minAvailable: '51%' }, undefined, 0],
  [{ maxUnavailable: '30%' }, undefined, 1],
  [{ maxUnavailable: 0 }, undefined, 0],
  [{ minAvailable: 1 }, { disruptionsAllowed: 0, expectedPods: 0 }, 2],
  [{ minAvailable: 1 }, { disruptionsAllowed: 0, expectedPods: 4 }, 0],
])('of four pods, three ready, a PDB of %j with status %j allows %i disruptions', async (spec, status, allowed) => {
  const labels = { app: 'web' };
  const unready = running('d', { labels }, { conditions: [{ type: 'Ready', status: 'False' }] });
  const budget = object('PodDisruptionBudget', 'web', { spec: { ...spec, selector: { matchLabels: labels } }, status });
  const { disruptionBudgets } = await expand(
    node('n1'),
    ...['a', 'b', 'c'].map((name) => running(name, { labels })),
    unready,
    running('other'),
    budget,
  );
  expect(disruptionBudgets[0].disruptionsAllowed).toBe(allowed);
});

test('pods on nodes that are not in the input are named', async () => {
  expect((await expand(running('a'))).warnings).toEqual([
    'left out 1 pod on nodes that are not in the input, such as default/a on n1',
  ]);
});
