import { describe, expect, test } from 'vitest';
import { reducePod } from '../../../../core/model/cluster/reduce-pod.ts';
import { asking, ownedBy, pod, UNSCHEDULABLE } from './objects.ts';

const cpu = (amount, extra) => asking({ cpu: amount }, extra);
const sidecar = (amount) => cpu(amount, { name: 'sidecar', restartPolicy: 'Always' });
const granted = (amount, allocated = amount, name = 'main') => [
  { name, resources: { requests: { cpu: amount } }, allocatedResources: { cpu: allocated } },
];
const infeasible = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }];
const GI = 2 ** 30;

describe('effective requests', () => {
  test.each([
    ['containers add up', { containers: [cpu('1'), cpu(0.25)] }, {}, { cpu: 1250 }],
    ['the largest init container counts', { initContainers: [cpu('3'), cpu('2')] }, {}, { cpu: 3000 }],
    [
      'a sidecar runs beside the init containers after it',
      { initContainers: [cpu('2'), sidecar('1'), cpu('2')], overhead: { cpu: '250m' } },
      {},
      { cpu: 3250 },
    ],
    ['but not beside those before it', { initContainers: [cpu('4'), sidecar('1')] }, {}, { cpu: 4000 }],
    ['a sidecar adds to the containers', { initContainers: [sidecar('1')] }, {}, { cpu: 2000 }],
    [
      'each resource has its own peak',
      { initContainers: [asking({ cpu: '100m', memory: '2Gi' })] },
      {},
      { cpu: 1000, memory: 2 * GI },
    ],
    [
      'a limit stands in for a missing request only',
      { containers: [{ resources: { requests: { cpu: '0' }, limits: { cpu: '2', 'nvidia.com/gpu': 1 } } }] },
      {},
      { 'nvidia.com/gpu': 1 },
    ],
    [
      'pod-level requests replace cpu and memory only',
      {
        containers: [asking({ cpu: '1', 'ephemeral-storage': '1Gi' })],
        resources: { requests: { cpu: '4', 'ephemeral-storage': '9Gi' } },
      },
      {},
      { cpu: 4000, 'ephemeral-storage': GI },
    ],
    [
      'a pod-level limit stands in where no container asks',
      { resources: { limits: { cpu: '4', memory: '1Gi' } } },
      {},
      { cpu: 1000, memory: GI },
    ],
    ['a shrinking pod keeps what it has', {}, { containerStatuses: granted('2') }, { cpu: 2000 }],
    ['what is allocated counts', {}, { containerStatuses: granted('1', '3') }, { cpu: 3000 }],
    ['a growing pod counts what it wants', {}, { containerStatuses: granted('500m') }, { cpu: 1000 }],
    ['unless that is infeasible', {}, { containerStatuses: granted('500m'), conditions: infeasible }, { cpu: 500 }],
    [
      'a sidecar is resized too',
      { initContainers: [sidecar('1')] },
      { initContainerStatuses: granted('2', '2', 'sidecar') },
      { cpu: 3000 },
    ],
    ['null is an absent field', { containers: [{ name: 'a', resources: null }], nodeSelector: null }, null, {}],
  ])('%s', (_, spec, status, want) => {
    expect(reducePod(pod('p', { spec, status })).shape.requests).toEqual({ ...want, pods: 1 });
  });
});

test('host ports come from containers and sidecars, and from every port on the host network', () => {
  const spec = {
    containers: [
      { ports: [{ containerPort: 80 }, { containerPort: 53, hostPort: 53, protocol: 'UDP', hostIP: '::1' }] },
    ],
    initContainers: [{ ports: [{ hostPort: 1 }] }, { restartPolicy: 'Always', ports: [{ hostPort: 2 }] }],
  };
  const named = [
    { ip: '0.0.0.0', port: 2, protocol: 'TCP' },
    { ip: '::1', port: 53, protocol: 'UDP' },
  ];
  expect(reducePod(pod('p', { spec })).shape.hostPorts).toEqual(named);
  const onHost = reducePod(pod('p', { spec: { ...spec, hostNetwork: true } })).shape.hostPorts;
  expect(onHost.map(({ port }) => port)).toEqual([2, 80, 53]);
});

test('a reservation is no part of the shape, but a toleration of all reservations is', () => {
  const tolerating = (toleration) =>
    reducePod(pod('p', { spec: { tolerations: [{ key: 'tenon.sh/reserved', ...toleration }] } }));
  const steered = tolerating({ operator: 'Equal', value: 'general-abc', effect: 'NoSchedule' });
  expect(steered.shape).toEqual(reducePod(pod('p')).shape);
  expect(steered.reservedFor).toEqual(['general-abc']);
  expect(tolerating({ operator: 'Exists' }).shape.tolerations).toHaveLength(1);
});

test("a DaemonSet's pods have one shape, while another pod keeps its matchFields", () => {
  const pinned = (nodeName, kind) => {
    const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }];
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
    return reducePod(pod('p', { metadata: ownedBy(kind), spec: { affinity } })).shape;
  };
  expect(pinned('a', 'DaemonSet')).toEqual(reducePod(pod('p')).shape);
  expect(pinned('a', 'ReplicaSet').id).not.toBe(pinned('b', 'ReplicaSet').id);
});

test('the fields that decisions read are kept, and nothing that may be secret', () => {
  const reduced = reducePod(
    pod('db-0', {
      metadata: {
        uid: 'u',
        creationTimestamp: '2027-01-01T00:00:00Z',
        deletionTimestamp: '2027-01-01T00:10:00Z',
        annotations: {
          'karpenter.sh/do-not-disrupt': '1h',
          'controller.kubernetes.io/pod-deletion-cost': '-5',
          note: 'SECRET',
        },
        ownerReferences: [{ kind: 'ConfigMap', name: 'c' }, ...ownedBy('StatefulSet').ownerReferences],
      },
      spec: {
        containers: [{ name: 'a', image: 'SECRET', args: ['SECRET'], env: [{ name: 'A', value: 'SECRET' }] }],
        resourceClaims: [{ name: 'gpu' }],
        volumes: [
          { name: 'data', persistentVolumeClaim: { claimName: 'data-db-0' } },
          { name: 'scratch', ephemeral: { volumeClaimTemplate: {} } },
          { name: 'keys', secret: { secretName: 'SECRET' } },
        ],
      },
      status: { ...UNSCHEDULABLE, phase: 'Failed', message: 'SECRET' },
    }),
  );
  expect(reduced).toMatchObject({
    uid: 'u',
    owner: { kind: 'StatefulSet', name: 'owner' },
    volumeClaims: ['data-db-0', 'db-0-scratch'],
    unschedulable: true,
    finished: true,
    ready: false,
    createdAt: Date.UTC(2027, 0, 1),
    deletedAt: Date.UTC(2027, 0, 1, 0, 10),
    doNotDisrupt: '1h',
    deletionCost: -5,
    shape: { usesDra: true, terminationGracePeriodSeconds: 30 },
  });
  expect(JSON.stringify(reduced)).not.toContain('SECRET');
});

test('a gated pod is not unschedulable', () => {
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'SchedulingGated' }];
  expect(reducePod(pod('p', { status: { conditions } })).unschedulable).toBe(false);
});

test.each([
  [{ containers: [cpu('1 core')] }, 'cpu: "1 core" is not a Kubernetes quantity'],
  [{ containers: [cpu('-1')] }, 'cpu: "-1" is negative'],
  [{ nodeSelector: { gpu: true } }, 'spec.nodeSelector.gpu: '],
  [{ tolerations: [{ operator: 'exists' }] }, 'spec.tolerations[0].operator: '],
])('%j is refused with its cause', (spec, cause) => {
  expect(() => reducePod(pod('p', { spec }))).toThrow(cause);
});
