import { LABEL, TAINT } from '../../../../core/apis/kubernetes/names.ts';
import {
  attachLimit,
  boundClaim,
  CPU,
  daemonSet,
  instanceType,
  need,
  node,
  offering,
  onNodes,
  pod,
  pool,
  unboundClaim,
} from '../checking/build.ts';
import { replicas, TYPES, testRows } from './planning.ts';

const ARM = instanceType('g.2', 2, { arch: 'arm64', offerings: [offering('a', 0.15)] });
const GPU = instanceType('p.4', 4, { resources: { 'nvidia.com/gpu': 1 }, offerings: [offering('a', 1)] });
const DEDICATED = { key: 'dedicated', value: 'batch', effect: 'NoSchedule' };
const SOFT = { ...DEDICATED, effect: 'PreferNoSchedule' };
const requiring = (...terms) => ({
  affinity: { nodeAffinity: onNodes(...terms.map((it) => ({ matchExpressions: [it] }))) },
});
const preferring = (...terms) => ({
  affinity: {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: terms.map(([weight, it]) => ({
        weight,
        preference: { matchExpressions: [it] },
      })),
    },
  },
});
const inZone = (zone) => need(LABEL.zone, 'In', zone);

testRows([
  { name: 'a pod gets the cheapest type that holds it', objects: [pod('web', { cpu: 2 })], want: { types: ['m.4'] } },
  {
    name: 'an extended resource picks the type that has it',
    objects: [pod('train', { requests: { 'nvidia.com/gpu': 1 } })],
    pools: [pool('general', [...TYPES, GPU])],
    want: { options: ['p.4'] },
  },
  {
    name: 'a node selector may use an older name for a label',
    objects: [pod('web', { nodeSelector: { 'beta.kubernetes.io/arch': 'arm64' } })],
    pools: [pool('general', [...TYPES, ARM])],
    want: { options: ['g.2'] },
  },
  {
    name: "a pool's numeric requirement rules out types",
    objects: [pod('web')],
    pools: [pool('general', TYPES, { requirements: [need(CPU, 'Gte', '8')] })],
    want: { types: ['m.8'] },
  },
  {
    name: 'an absent label passes NotIn and fails In',
    objects: [pod('in', requiring(need('team', 'In', 'red'))), pod('out', requiring(need('team', 'NotIn', 'red')))],
    want: { together: ['out'], unplaced: ['in'] },
  },
  {
    name: 'a label that the pool leaves open takes the value that each pod names',
    objects: ['red', 'blue'].map((team) => pod(team, { nodeSelector: { team } })),
    pools: [pool('general', TYPES, { requirements: [need('team', 'Exists')] })],
    want: { teams: ['blue', 'red'] },
  },
  {
    name: 'an open label meets the bounds of both the pool and the pod',
    objects: [pod('web', requiring(need('team', 'Gt', '6')))],
    pools: [pool('general', TYPES, { requirements: [need('team', 'Gt', '2'), need('team', 'NotIn', '7')] })],
    want: { teams: ['8'] },
  },
  {
    name: 'the first affinity term that works is used',
    objects: [pod('web', requiring(inZone('x'), inZone('c'), inZone('a')))],
    want: { zones: ['c'] },
  },
  {
    name: 'the heaviest preference that can be met is kept',
    objects: [pod('web', preferring([1, inZone('a')], [100, inZone('x')], [50, inZone('b')]))],
    want: { zones: ['b'] },
  },
  {
    name: 'a preference is worth a new node',
    objects: [node('n1', 'a'), pod('web', preferring([1, inZone('b')]))],
    want: { zones: ['b'] },
  },
  {
    name: 'the Ignore policy drops preferences',
    objects: [node('n1', 'a'), pod('web', preferring([1, inZone('b')]))],
    options: { preferencePolicy: 'Ignore' },
    want: { placed: ['web n1'] },
  },
  {
    name: 'a taint keeps out the pods that do not tolerate it',
    objects: [pod('web'), pod('job', { tolerations: [DEDICATED] })],
    pools: [pool('batch', TYPES, { taints: [DEDICATED] })],
    want: { together: ['job'], unplaced: ['web'] },
  },
  {
    name: 'a startup taint needs no toleration',
    objects: [pod('web')],
    pools: [pool('general', TYPES, { startupTaints: [DEDICATED] })],
    want: { types: ['m.2'] },
  },
  {
    name: 'PreferNoSchedule outranks weight',
    objects: [pod('web')],
    pools: [pool('shy', TYPES, { taints: [SOFT], weight: 10 }), pool('general', TYPES)],
    want: { pools: ['general'] },
  },
  {
    name: 'PreferNoSchedule gives way in the end',
    objects: [pod('web')],
    pools: [pool('shy', TYPES, { taints: [SOFT] })],
    want: { pools: ['shy'] },
  },
  {
    name: 'a node with a PreferNoSchedule taint takes the pods that tolerate it, and others only in the end',
    objects: [
      node('n1', 'a', { cpu: 3, taints: [SOFT] }),
      node('n2', 'a', { cpu: 4 }),
      pod('batch', { cpu: 2, tolerations: [SOFT] }),
      replicas('web', 5, { cpu: 1 }),
    ],
    pools: [],
    want: { placed: ['batch n1', 'web-0 n2', 'web-1 n2', 'web-2 n2', 'web-3 n2', 'web-4 n1'] },
  },
  { name: 'a DaemonSet takes room', objects: [daemonSet('logs'), pod('web', { cpu: 1.5 })], want: { types: ['m.4'] } },
  {
    name: 'a DaemonSet counts only on the types that it runs on',
    objects: [daemonSet('logs', { cpu: 3, ...requiring(need(CPU, 'Gt', '2')) }), pod('web', { cpu: 1.5 })],
    want: { types: ['m.2'] },
  },
  {
    name: 'pods with one host port get a node each, unless the protocols differ',
    objects: [
      replicas('web', 2, { hostPort: 80, cpu: '100m' }),
      pod('dns', { hostPort: 80, protocol: 'UDP', cpu: '100m' }),
    ],
    want: { types: ['m.2', 'm.2'] },
  },
  {
    name: "a DaemonSet's host port is taken on every new node",
    objects: [daemonSet('proxy', { hostPort: 80 }), pod('web', { hostPort: 80 })],
    want: { types: [], unplaced: ['web'] },
  },
  {
    name: 'a bound volume fixes the zone',
    objects: [boundClaim('data', 'b'), pod('db', { claims: ['data'] })],
    want: { zones: ['b'] },
  },
  {
    name: "an unbound volume keeps to its class's zones",
    objects: [unboundClaim('data', ['b', 'c']), pod('db', { claims: ['data'] })],
    want: { zones: ['bc'] },
  },
  {
    name: 'attach limits bind on a node that reports one, and on new nodes',
    objects: [
      node('n1', 'a'),
      attachLimit('n1', 1),
      ...['x', 'y', 'z'].map((name) => [...boundClaim(name, 'a'), pod(name, { claims: [name] })]),
    ],
    want: { placed: ['x n1'], together: ['y', 'z'] },
  },
  {
    name: 'large pods go first, each into the tightest node',
    objects: [
      node('n1', 'a', { cpu: 4 }),
      node('n2', 'a', { cpu: 3 }),
      pod('big', { cpu: 3 }),
      replicas('web', 2, { cpu: 2 }),
    ],
    want: { placed: ['big n2', 'web-0 n1', 'web-1 n1'] },
  },
  {
    name: 'a pod that only one node suits is not crowded out of it',
    objects: [
      node('n1', 'a', { labels: { disk: 'ssd' } }),
      pod('big', { cpu: 4 }),
      pod('db', { nodeSelector: { disk: 'ssd' } }),
    ],
    want: { placed: ['db n1'], together: ['big'] },
  },
  {
    name: 'cordoned, closed and leaving nodes take no pod',
    objects: [
      node('n1', 'a', { unschedulable: true }),
      node('n2', 'a'),
      node('n3', 'a'),
      pod('web', { nodeName: 'n3' }),
    ],
    closed: new Set(['n2']),
    leaving: ['n3'],
    want: { together: ['web'] },
  },
  {
    name: 'the reservation taint is ignored',
    objects: [node('n1', 'a', { taints: [{ ...TAINT.steering, value: 'claim' }] }), pod('web')],
    want: { placed: ['web n1'] },
  },
  {
    name: 'a node keeps room for a DaemonSet pod that it still lacks',
    objects: [node('n1', 'a'), daemonSet('logs'), pod('web', { cpu: 4 })],
    want: { types: ['m.8'] },
  },
]);
