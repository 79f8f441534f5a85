import { expect, test } from 'vitest';
import { tolerates } from '../../../../core/apis/kubernetes/taints.ts';
import { clusterFrom } from '../../../../core/model/cluster/from-objects.ts';
import { reduceNode } from '../../../../core/model/cluster/reduce-node.ts';
import { asking, daemonSet, limitRange, node, object, oneOfEach, pod } from './objects.ts';

test('every kind is reduced to its model', () => {
  const nodeTerms = [
    { matchExpressions: [{ key: 'topology.kubernetes.io/zone', operator: 'In', values: ['us-east-1a'] }] },
  ];
  expect(clusterFrom(oneOfEach())).toMatchObject({
    nodePools: [{ spec: { weight: 1 } }],
    nodeClasses: [{ spec: { role: 'node' } }],
    nodeOverlays: [{ spec: { priceAdjustment: '-10%' } }],
    claimObjects: [{ name: 'general-a', deploymentId: 'test', instanceId: 'i-a' }],
    nodes: [{ name: 'a', instanceId: 'i-a', capacity: { cpu: 4000 }, allocatable: { cpu: 3920 } }],
    pods: [{ name: 'web', nodeName: 'a' }],
    disruptionBudgets: [{ selector: {}, maxUnavailable: '10%', alwaysAllowUnhealthy: true, disruptionsAllowed: 2 }],
    volumeClaims: [{ volumeName: 'disk', storageClassName: 'gp2', bindCompleted: true, lost: false, deleting: false }],
    volumes: [{ driver: 'ebs.csi.aws.com', nodeTerms }],
    storageClasses: [{ driver: 'ebs.csi.aws.com', waitsForConsumer: true, nodeTerms }],
    attachLimits: [{ name: 'a', byDriver: { 'ebs.csi.aws.com': 25 } }],
    volumeAttachments: [{ nodeName: 'a', volumeName: 'disk' }],
    namespaces: [{ labels: { 'kubernetes.io/metadata.name': 'default' } }],
    karpenterSigns: [
      { kind: 'Deployment', replicas: 0 },
      { kind: 'Lease', renewedAt: Date.UTC(2027, 0, 1, 0, 5) },
    ],
  });
});

test('objects that only look like the watched ones are passed over', () => {
  const foreignPool = { ...object('NodePool', 'p'), apiVersion: 'hypershift.openshift.io/v1beta1' };
  const lookalikes = [
    foreignPool,
    object('Deployment', 'web'),
    object('Lease', 'kube-scheduler'),
    object('Service', 's'),
  ];
  expect(clusterFrom(lookalikes)).toEqual(clusterFrom([]));
});

test('an unreadable object stops nothing, and an unreadable pod names its node', () => {
  const bad = { containers: [asking({ memory: '1GB' })] };
  const cluster = clusterFrom([
    pod('bad', { spec: { ...bad, nodeName: 'a' } }),
    daemonSet('worse', bad),
    { kind: 'Node' },
    pod('good'),
  ]);
  expect(cluster.pods.map(({ name }) => name)).toEqual(['good']);
  expect(cluster.unreadable).toMatchObject([
    { kind: 'Node', cause: expect.stringContaining('metadata') },
    { kind: 'Pod', name: 'bad', nodeName: 'a', cause: 'memory: "1GB" is not a Kubernetes quantity' },
    { kind: 'DaemonSet', name: 'worse' },
  ]);
});

test('pods that ask the same share a shape and labels, however they spell it', () => {
  const metadata = () => ({ labels: { app: 'web' } });
  const spelled = { containers: [asking({ cpu: '1000m' }, { name: 'other' })], affinity: {} };
  const [a, b] = clusterFrom([
    pod('a', { metadata: metadata() }),
    pod('b', { metadata: metadata(), spec: spelled }),
  ]).pods;
  expect(a.shape).toBe(b.shape);
  expect(a.labels).toBe(b.labels);
});

test('lists are sorted by namespace and then by name', () => {
  const pods = ['a-b/a', 'a/z', 'a/b'].map((id) =>
    pod(id.split('/')[1], { metadata: { namespace: id.split('/')[0] } }),
  );
  expect(clusterFrom(pods).pods.map(({ uid }) => uid)).toEqual(['a/b', 'a/z', 'a-b/a']);
});

test.each([
  ['defaultRequest', { defaultRequest: { cpu: '100m' }, default: { cpu: '200m' } }, {}, 100],
  ['default', { default: { cpu: '200m' }, max: { cpu: '300m' } }, {}, 200],
  ['max', { max: { cpu: '300m' }, min: { cpu: '50m' } }, {}, 300],
  ['min', { min: { cpu: '50m' } }, {}, 50],
  ['its own limit', { defaultRequest: { cpu: '100m' } }, { limits: { cpu: '1' } }, 1000],
  ['nothing that is meant for whole pods', { type: 'Pod', max: { cpu: '1' } }, {}, undefined],
])("a DaemonSet's container takes its request from %s", (_, limit, resources, want) => {
  const cluster = clusterFrom([daemonSet('d', { containers: [{ resources }] }), limitRange('l', limit)]);
  expect(cluster.daemonSets[0].shape.requests.cpu).toBe(want);
});

test('a LimitRange applies to pods of its namespace that no API server has admitted', () => {
  const bare = (name, metadata) => pod(name, { metadata, spec: { containers: [{ name: 'main' }] } });
  const objects = [bare('a'), bare('b', { resourceVersion: '7' }), bare('c', { namespace: 'other' })];
  const { pods } = clusterFrom([...objects, limitRange('l', { defaultRequest: { cpu: '100m' } })]);
  expect(pods.map(({ shape }) => shape.requests.cpu)).toEqual([100, undefined, undefined]);
});

test('a DaemonSet has the tolerations that its controller adds', () => {
  const [onHost, plain] = clusterFrom([daemonSet('a', { hostNetwork: true }), daemonSet('b')]).daemonSets;
  const takes = ({ shape }, name) =>
    tolerates(shape.tolerations, { key: `node.kubernetes.io/${name}`, effect: 'NoSchedule' });
  expect([takes(plain, 'unschedulable'), takes(plain, 'network-unavailable')]).toEqual([true, false]);
  expect(takes(onHost, 'network-unavailable')).toBe(true);
});

test("nodes and manifests lose other tools' annotations", () => {
  const own = { 'karpenter.sh/do-not-disrupt': 'true', 'compatibility.karpenter.k8s.aws/x': '1', 'tenon.sh/x': '2' };
  const metadata = { annotations: { ...own, 'notkarpenter.sh/x': 'SECRET' }, managedFields: [{ manager: 'SECRET' }] };
  const cluster = clusterFrom([node('a', { metadata }), object('NodePool', 'p', { metadata })]);
  expect([cluster.nodes[0].annotations, cluster.nodePools[0].metadata.annotations]).toEqual([own, own]);
  expect(JSON.stringify(cluster)).not.toContain('SECRET');
});

test.each([
  ['aws:///us-east-1a/i-0123456789abcdef0', 'i-0123456789abcdef0'],
  ['aws:///us-east-1a/1f2e3d-4c5b/fargate-ip-10-0-0-1.ec2.internal', undefined],
  ['eks-hybrid:///us-east-1/prod/mi-0123', undefined],
  ['', undefined],
])('the provider ID "%s" names the instance %s', (providerID, want) => {
  expect(reduceNode(object('Node', 'n', { spec: { providerID } })).instanceId).toBe(want);
});
