import { expect, test } from 'vitest';
import { expandToCluster } from '../../../cli/input/expand.ts';
import { deployment, job, pod, statefulSet } from '../../scenarios/support/manifests.ts';
import { claim, using, volume } from '../../storage-objects.ts';
import { inspect } from '../files.ts';

const load = (...items) => inspect({ 'in.json': { apiVersion: 'v1', kind: 'List', items } });
const object = (apiVersion, kind, spec = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'it', ...metadata },
  spec,
});
const hpa = (spec, kind = 'Deployment') =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', {
    maxReplicas: 9,
    scaleTargetRef: { kind, name: 'web' },
    ...spec,
  });
const keda = (spec, metadata) =>
  object('keda.sh/v1alpha1', 'ScaledObject', { scaleTargetRef: { name: 'web' }, ...spec }, metadata);
const web = (replicas) => ({ ...deployment('web'), spec: { ...deployment('web').spec, replicas } });

test.each([
  ['no replicas', [web(), hpa({ minReplicas: 3 })], 3],
  ['fewer than the minimum', [hpa({ minReplicas: 3 }), web(1)], 3],
  ['within the bounds', [web(5), hpa({ minReplicas: 3 })], 5],
  ['more than the maximum', [web(20), hpa({})], 9],
  ['autoscaling/v1', [web(), { ...hpa({ minReplicas: 2 }), apiVersion: 'autoscaling/v1' }], 2],
  ['a StatefulSet', [statefulSet('web'), hpa({ minReplicas: 4 }, 'StatefulSet')], 4],
  ['KEDA, which also scales from 0', [web(0), keda({ minReplicaCount: 2 })], 2],
  ['KEDA, paused', [web(5), keda({}, { annotations: { 'autoscaling.keda.sh/paused-replicas': '1' } })], 1],
])("an autoscaler's bounds count: %s", async (_, items, pods) => {
  const { objects, errors, warnings } = await load(...items);
  expect([errors, warnings, expandToCluster(objects).cluster.pods.length]).toEqual(['', '', pods]);
});

test('an autoscaler that is not valid is refused with its field', async () => {
  expect((await load(web(), hpa({ minReplica: 3 }))).errors).toContain('did you mean "minReplicas"?');
});

test.each([
  ['CronJob "it"', object('batch/v1', 'CronJob')],
  ['ReplicationController "it"', object('v1', 'ReplicationController')],
  ['Kafka "it"', object('kafka.strimzi.io/v1beta2', 'Kafka')],
  ['HelmRelease "it"', object('helm.toolkit.fluxcd.io/v2', 'HelmRelease')],
  ['VerticalPodAutoscaler "it"', object('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler')],
  ['Kafka "it", "other" are', object('k.io/v1', 'Kafka'), object('k.io/v1', 'Kafka', {}, { name: 'other' })],
  ['Deployment "web" is not among', hpa({})],
  ['has 0 replicas', web(0), hpa({})],
  ['gate holds: Deployment "web"', deployment('web', { spec: { schedulingGates: [{ name: 'quota' }] } })],
  ['suspend holds: Job "etl"', { ...job('etl'), spec: { ...job('etl').spec, suspend: true } }],
])('what is left out is named: %s', async (words, ...items) => {
  expect((await load(...items)).warnings).toContain(words);
});

test('kinds that make no pods are passed over in silence', async () => {
  const kinds =
    'v1 Service,v1 ConfigMap,rbac.authorization.k8s.io/v1 Role,networking.k8s.io/v1 Ingress,monitoring.coreos.com/v1 ServiceMonitor';
  const { errors, warnings } = await load(...kinds.split(',').map((words) => object(...words.split(' '))));
  expect(errors + warnings).toBe('');
});

test.each([['manual'], [''], [undefined]])(
  'a claim of the class %j binds a volume of the input at once',
  async (storageClassName) => {
    const { objects } = await load(
      volume('made', { zone: 'c', storageClassName }),
      claim('data', { storageClassName }),
      pod('db', { spec: using('data') }),
    );
    expect(expandToCluster(objects).cluster.volumeClaims).toMatchObject([{ volumeName: 'made', bindCompleted: true }]);
  },
);
