import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { groupPods } from '../../../../core/model/pod-groups.ts';
import {
  attachLimit,
  boundClaim,
  CPU,
  daemonSet,
  FAMILY,
  instanceType,
  need,
  node,
  offering,
  onNodes,
  pod,
  unboundClaim,
} from './build.ts';
import { rule } from './judge.ts';

const one = { objects: [pod('web-1')], launch: [{ pods: ['web-1'] }] };
const launchAs = (fields) => ({ launch: [{ pods: ['web-1'], ...fields }] });
const onNode = { objects: [node('n1', 'a'), pod('web-1')], place: { n1: ['web-1'] } };
const taints = [{ key: 'team', value: 'ml', effect: 'NoSchedule' }];

rule('each pod is in the plan once', one, {
  'web-1 is missing from the plan': { launch: [] },
  'web-1 is in the plan twice': { unplaced: ['web-1'] },
  'web-1 is in the plan but was not asked for': { input: { pods: [] } },
});

rule(
  'every option holds the pods',
  { objects: [pod('web-1', { cpu: '1900m' })], ...launchAs({ types: ['m.small', 'm.big'] }) },
  {
    'as m.small on-demand in a has too little cpu: 1900 for 1901': { objects: [pod('web-1', { cpu: '1901m' })] },
    'too little nvidia.com/gpu': { objects: [pod('web-1', { requests: { 'nvidia.com/gpu': 1 } })] },
    'too little cpu: 1899 for 1900': { objects: [pod('web-1', { cpu: '1900m' }), daemonSet('logs', { cpu: '1m' })] },
  },
);

const onLargeNodes = daemonSet('logs', {
  cpu: 7,
  affinity: { nodeAffinity: onNodes({ matchExpressions: [need(CPU, 'Gt', '4')] }) },
});
rule(
  'a DaemonSet counts only where it runs',
  { objects: [pod('web-1', { cpu: 1 }), onLargeNodes], ...launchAs({ types: ['m.small'] }) },
  {
    'as m.big on-demand in a has too little cpu': launchAs({ types: ['m.small', 'm.big'] }),
  },
);

rule(
  'every offering meets the pod',
  {
    objects: [pod('web-1', { nodeSelector: { 'beta.kubernetes.io/arch': 'amd64', [LABEL.zone]: 'a' } })],
    launch: one.launch,
  },
  {
    'does not select new node 1 of general as g.big': launchAs({ types: ['m.big', 'g.big'] }),
    'as m.big on-demand in b': launchAs({ zones: ['a', 'b'] }),
    'does not select': { objects: [pod('web-1', { affinity: { nodeAffinity: onNodes({}) } })] },
    'has DRA claims': { objects: [pod('web-1', { resourceClaims: [{ name: 'gpu' }] })] },
  },
);

rule(
  'every offering meets the pool',
  {
    ...launchAs({ labels: { team: 'ml' } }),
    objects: one.objects,
    poolSpec: { requirements: [need(FAMILY, 'In', 'm'), need('team', 'Exists')] },
  },
  {
    [`has the wrong ${FAMILY}`]: launchAs({ types: ['g.big'], labels: { team: 'ml' } }),
    'has the wrong team': launchAs({}),
    [`has the wrong ${LABEL.arch}`]: { poolSpec: { labels: { [LABEL.arch]: 'arm64' } } },
    'is in no usable NodePool': launchAs({ nodePool: 'other' }),
  },
);

const choice = { zone: 'a', capacityType: 'on-demand', price: 0.4 };
rule(
  'options are real',
  { ...one, ...launchAs({ options: [{ instanceType: 'm.big', offerings: [choice] }] }) },
  {
    'has 0 options': launchAs({ options: [] }),
    'lists x.big, which is not on offer': launchAs({ options: [{ instanceType: 'x.big', offerings: [choice] }] }),
    'spot in a is not on offer': launchAs({
      options: [{ instanceType: 'm.big', offerings: [{ ...choice, capacityType: 'spot' }] }],
    }),
    'has the wrong price': launchAs({ options: [{ instanceType: 'm.big', offerings: [{ ...choice, price: 0.1 }] }] }),
    'within its own requirements': launchAs({ requirements: [need(LABEL.zone, 'In', 'b')] }),
    'is not available': {
      types: [instanceType('m.big', 8, { offerings: [offering('a', 0.4, 'on-demand', { available: false })] })],
    },
  },
);

rule(
  'hard taints are tolerated',
  { ...one, poolSpec: { startupTaints: taints, taints: [{ key: 'soft', effect: 'PreferNoSchedule' }] } },
  {
    'does not tolerate team=ml:NoSchedule on new node 1': { poolSpec: { taints } },
  },
);

rule('an existing node accepts its pods', onNode, {
  'does not tolerate team=ml:NoSchedule on n1': { objects: [node('n1', 'a', { taints }), pod('web-1')] },
  'node.kubernetes.io/unschedulable': { objects: [node('n1', 'a', { unschedulable: true }), pod('web-1')] },
  'n1 has too little cpu': { objects: [...onNode.objects, pod('old-1', { cpu: '3501m', nodeName: 'n1' })] },
  'is leaving or does not exist': { input: { leaving: ['n1'] } },
  'is closed': { input: { closed: new Set(['n1']) } },
});

rule('a node that is over in one resource still takes a pod that asks for none', {
  ...onNode,
  objects: [...onNode.objects, pod('old-1', { requests: { memory: '20Gi' }, nodeName: 'n1' })],
});

const withPort = (name, more) => pod(name, { hostPort: 80, ...more });
rule(
  'host ports do not clash',
  { objects: [withPort('web-1'), withPort('dns-1', { protocol: 'UDP' })], launch: [{ pods: ['web-1', 'dns-1'] }] },
  {
    'dns-1 needs host port 80/TCP': { objects: [withPort('web-1'), withPort('dns-1')] },
    'web-1 needs host port 80/TCP': {
      objects: [withPort('web-1'), pod('dns-1'), daemonSet('stats', { hostPort: 80 })],
    },
  },
);

const withClaim = pod('web-1', { claims: ['data'] });
rule(
  'volumes are within reach',
  { objects: [withClaim, ...boundClaim('data', 'a')], launch: one.launch },
  {
    'cannot reach claim default/data from new node 1 of general as m.big on-demand in b': launchAs({
      zones: ['a', 'b'],
    }),
    'cannot reach': { objects: [withClaim, ...unboundClaim('data', ['b', 'c'])] },
    'is not usable': { objects: [withClaim] },
    'claim default/data is not usable': { objects: [withClaim, ...unboundClaim('data', ['a'], 'Immediate')] },
  },
);

const attached = [
  node('n1', 'a'),
  withClaim,
  pod('old-1', { claims: ['old'], nodeName: 'n1' }),
  ...boundClaim('data', 'a'),
  ...boundClaim('old', 'a'),
];
rule(
  'attach limits hold',
  { ...onNode, objects: [...attached, attachLimit('n1', 2)] },
  {
    'would have 2 volumes of ebs.csi.aws.com, and takes 1': { objects: [...attached, attachLimit('n1', 1)] },
  },
);

const two = {
  objects: [pod('web-1'), pod('web-2')],
  launch: [{ pods: ['web-1'], types: ['m.small', 'm.big'] }, { pods: ['web-2'] }],
};
rule(
  'limits hold for the largest option',
  { ...two, poolSpec: { headroom: { cpu: 16_000, nodes: 2 } }, input: { headroom: { microdollarsPerHour: 800_000 } } },
  {
    'NodePool general has room for 15000 cpu, and the plan may use 16000': { poolSpec: { headroom: { cpu: 15_000 } } },
    'room for 1 nodes': { poolSpec: { headroom: { nodes: 1 } } },
    'the cluster has room for 799999 microdollarsPerHour': { input: { headroom: { microdollarsPerHour: 799_999 } } },
    'is charged 2000 cpu, but may use 8000': { launch: [{ pods: ['web-1', 'web-2'], charge: { cpu: 2000 } }] },
  },
);

rule('a pool already past its limit is no fault of an empty plan', {
  objects: one.objects,
  unplaced: ['web-1'],
  poolSpec: { headroom: { cpu: -1000 } },
});

const reserved = (freeCount) => [
  instanceType('m.big', 8, { offerings: [offering('a', 0, 'reserved', { reservation: { id: 'cr-1', freeCount } })] }),
];
rule(
  'a reservation is not overbooked',
  { ...two, types: reserved(2) },
  { 'cr-1 has 1 free, and 2 nodes may use it': { types: reserved(1) } },
);

const twoFamilies = { objects: one.objects, poolSpec: { requirements: [{ ...need(FAMILY, 'Exists'), minValues: 2 }] } };
rule(
  'minValues holds',
  { ...twoFamilies, ...launchAs({ types: ['m.big', 'g.big'] }) },
  {
    [`offers 1 values of ${FAMILY}`]: launchAs({ types: ['m.small', 'm.big'] }),
    'minValues is 2': launchAs({ minValuesRelaxed: true }),
  },
);
rule(
  'BestEffort may relax minValues, if it says so',
  { ...twoFamilies, ...launchAs({ minValuesRelaxed: true }), input: { options: { minValuesPolicy: 'BestEffort' } } },
  {
    'minValues is 2': launchAs({}),
  },
);

const claim = {
  claimName: 'c1',
  launched: true,
  labels: {},
  taints: [],
  allocatable: { cpu: 1000, pods: 10 },
  planned: [],
};
const inFlight = { objects: [pod('web-1'), daemonSet('logs')], place: { c1: ['web-1'] } };
rule(
  'a node in flight keeps room for its DaemonSets',
  { ...inFlight, input: { inFlight: [claim] } },
  {
    'c1 has too little cpu': { objects: [pod('web-1'), daemonSet('logs', { cpu: '501m' })] },
  },
);
rule(
  'before launch, a claim takes only the pods that it remembers',
  { ...inFlight, input: ({ pods }) => ({ inFlight: [{ ...claim, launched: false, planned: groupPods(pods) }] }) },
  {
    'was not planned for c1': { input: { inFlight: [{ ...claim, launched: false }] } },
  },
);
