import { expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import {
  boundClaim,
  daemonSet,
  FAMILY,
  instanceType,
  need,
  node,
  offering,
  onNodes,
  pod,
  pool,
  required,
  spread,
  term,
  unboundClaim,
} from '../checking/build.ts';
import { planFor, replicas, TYPES } from './planning.ts';

const general = (spec) => [pool('general', TYPES, spec)];
const SHORT = instanceType('m.2', 2, { offerings: [offering('a', 0.1, 'on-demand', { available: false })] });

const rows = [
  {
    objects: [pod('web'), daemonSet('logs'), daemonSet('metrics', { requests: { 'nvidia.com/gpu': 1 } })],
    says: 'NodePool general: the DaemonSets alone overfill every type that it allows (m.8 has too little nvidia.com/gpu for default/metrics); allow larger types, lower their requests or keep them off this pool.',
  },
  {
    objects: [pod('web')],
    pools: general({ taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
    unusablePools: [{ name: 'broken', cause: 'its EC2NodeClass is missing; create it' }],
    says: 'NodePool broken: its EC2NodeClass is missing; create it. NodePool general: the pod does not tolerate the taint gpu:NoSchedule; add a toleration for it.',
  },
  { objects: [pod('web')], pools: [], says: 'there is no NodePool; create one' },
  {
    objects: [pod('web', { nodeSelector: { [LABEL.arch]: 'arm64' } })],
    says: 'requires kubernetes.io/arch=arm64, but the pool has amd64 available; change',
  },
  {
    objects: [pod('web', { nodeSelector: { team: 'red' } })],
    says: 'requires team=red, but the pool does not set that label',
  },
  {
    objects: [pod('web', { nodeSelector: { [LABEL.hostname]: 'n1' } })],
    says: 'kubernetes.io/hostname=n1, which no new node can be',
  },
  {
    objects: [daemonSet('logs'), pod('web', { cpu: 8 })],
    says: 'requests 8 cpu, and the most that a type leaves after DaemonSets is 7400m; allow larger types',
  },
  {
    objects: [pod('web', { requests: { 'nvidia.com/gpu': 1 } })],
    says: 'requests 1 nvidia.com/gpu, which no type that suits it has',
  },
  {
    objects: [daemonSet('proxy', { hostPort: 80 }), pod('web', { hostPort: 80 })],
    says: "DaemonSet default/proxy runs on every new node and conflicts with the pod's host port 80/TCP",
  },
  {
    objects: [boundClaim('data', 'x'), pod('db', { claims: ['data'] })],
    says: 'a volume of the pod requires topology.ebs.csi.aws.com/zone=x, but the pool has a, b, c available',
  },
  { objects: [pod('db', { claims: ['data'] })], says: 'PersistentVolumeClaim default/data does not exist; create it' },
  {
    objects: [unboundClaim('data', ['a'], 'Immediate'), pod('db', { claims: ['data'] })],
    says: 'use volumeBindingMode WaitForFirstConsumer',
  },
  {
    objects: [pod('web', { resourceClaims: [{ name: 'gpu' }] })],
    says: 'DRA resource claims, which tenon does not support',
  },
  {
    objects: [
      node('n1', 'c', { unschedulable: true }),
      replicas('web', 2, { topologySpreadConstraints: [spread(LABEL.zone, 'web')] }),
    ],
    pools: general({ requirements: [need(LABEL.zone, 'In', 'a')] }),
    says: '(maxSkew 1) rules out a, where the pool could launch it (a has 1, c has 0); allow more domains',
  },
  {
    objects: [pod('web', { affinity: { podAffinity: required(term(LABEL.hostname, 'db')) } })],
    says: 'selects no pod that is running or planned',
  },
  {
    objects: [replicas('web', 4, { affinity: { podAntiAffinity: required(term(LABEL.zone, 'web')) } })],
    says: 'anti-affinity on topology.kubernetes.io/zone rules out a, b, c',
  },
  {
    objects: [pod('web')],
    pools: general({ headroom: { cpu: 1000 } }),
    says: 'its limit on cpu leaves 1, and the cheapest node for the pod (m.2) takes 2; raise spec.limits.cpu',
  },
  {
    objects: [pod('web')],
    headroom: { microdollarsPerHour: 50_000 },
    says: "the cluster's limit on dollarsPerHour leaves $0.050",
  },
  {
    objects: [pod('web')],
    pools: general({ requirements: [{ ...need(FAMILY, 'Exists'), minValues: 2 }] }),
    says: 'asks for 2 values of karpenter.k8s.aws/instance-family (minValues), and the types left for the pod have 1',
  },
  {
    objects: [pod('web')],
    pools: general({ requirements: [need(FAMILY, 'In', 'z')] }),
    says: 'no instance type meets its requirement karpenter.k8s.aws/instance-family=z',
  },
  { objects: [pod('web')], pools: [pool('general', [SHORT])], says: 'EC2 has lately had no capacity' },
  {
    objects: [pod('web')],
    pools: [pool('general', [{ ...SHORT, unsuitable: 'no image suits arm64' }])],
    says: 'no image suits arm64',
  },
];

for (const { says, ...given } of rows) {
  test(says, () => {
    expect(planFor(given).unplaced.map(({ reason }) => reason)).toEqual([expect.stringContaining(says)]);
  });
}

test('a pod that asks for no pool has opted out', () => {
  const affinity = { nodeAffinity: onNodes({ matchExpressions: [need(LABEL.nodePool, 'DoesNotExist')] }) };
  expect(planFor({ objects: [pod('web', { affinity })] }).unplaced).toMatchObject([{ optedOut: true }]);
});
