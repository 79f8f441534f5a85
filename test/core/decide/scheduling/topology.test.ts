import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { app, boundClaim, daemonSet, need, node, pod, pool, required, spread, term } from '../checking/build.ts';
import { replicas, TYPES, testRows } from './planning.ts';

const { zone: ZONE, hostname: HOST } = LABEL;
const spreading = (key, more = {}) => ({ topologySpreadConstraints: [spread(key, 'web', more)] });
const near = (...terms) => ({ affinity: { podAffinity: required(...terms) } });
const apart = (...terms) => ({ affinity: { podAntiAffinity: required(...terms) } });
const rather = (podAffinityTerm) => ({
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm }],
});
/** A node that one pod fills. */
const holding = (zone, name, spec = {}) => [
  node(`n${zone}`, zone, { cpu: 1 }),
  pod(name, { cpu: 1, nodeName: `n${zone}`, ...spec }),
];
const inZones = (...zones) => [pool('general', TYPES, { requirements: [need(ZONE, 'In', ...zones)] })];
const oneNode = [pool('general', TYPES, { headroom: { nodes: 1 } })];
const TAINTED = { taints: [{ key: 'dedicated', effect: 'NoSchedule' }] };

testRows([
  {
    name: 'two nodes with one hostname label are one domain',
    objects: [
      node('n', 'a'),
      node('twin', 'a', { labels: { [HOST]: 'n' } }),
      replicas('web', 2, apart(term(HOST, 'web'))),
    ],
    want: { types: ['m.2'] },
  },
  { name: 'a spread uses every zone', objects: [replicas('web', 6, spreading(ZONE))], want: { zones: [...'aabbcc'] } },
  {
    name: 'a spread counts running pods',
    objects: [holding('a', 'web-8'), holding('c', 'web-9'), pod('web-0', spreading(ZONE))],
    want: { zones: ['b'] },
  },
  {
    name: 'a spread does not count a leaving node, or a terminating pod',
    objects: [
      holding('a', 'web-8', spreading(ZONE)),
      holding('b', 'web-7'),
      holding('c', 'web-9', { deletionTimestamp: '2026-01-01T00:00:00Z' }),
    ],
    pools: inZones('b', 'c'),
    leaving: ['na'],
    want: { zones: ['c'] },
  },
  {
    name: 'matchLabelKeys leaves out the pods of another revision',
    objects: [
      holding('a', 'web-8', { labels: { rev: '1' } }),
      holding('b', 'db'),
      pod('web-0', { labels: { rev: '2' }, ...spreading(ZONE, { matchLabelKeys: ['rev'] }) }),
    ],
    pools: inZones('a'),
    want: { zones: ['a'] },
  },
  {
    name: 'with fewer zones than minDomains, each takes only maxSkew',
    objects: [replicas('web', 3, spreading(ZONE, { minDomains: 3 }))],
    pools: inZones('a', 'b'),
    want: { zones: ['a', 'b'], unplaced: ['web-2'] },
  },
  {
    name: 'a zone that has a node holds a spread back',
    objects: [node('nc', 'c', TAINTED), replicas('web', 2, spreading(ZONE))],
    pools: inZones('a'),
    want: { zones: ['a'], unplaced: ['web-1'] },
  },
  {
    name: 'nodeTaintsPolicy Honor leaves that zone out',
    objects: [node('nc', 'c', TAINTED), replicas('web', 2, spreading(ZONE, { nodeTaintsPolicy: 'Honor' }))],
    pools: inZones('a'),
    want: { zones: ['a', 'a'] },
  },
  {
    name: "a spread keeps to the zones of the pod's selector",
    objects: [node('nc', 'c'), replicas('web', 2, { ...spreading(ZONE), nodeSelector: { [ZONE]: 'a' } })],
    want: { zones: ['a', 'a'] },
  },
  {
    name: 'nodeAffinityPolicy Ignore counts the others too',
    objects: [
      node('nc', 'c'),
      replicas('web', 2, { ...spreading(ZONE, { nodeAffinityPolicy: 'Ignore' }), nodeSelector: { [ZONE]: 'a' } }),
    ],
    want: { zones: ['a'], unplaced: ['web-1'] },
  },
  {
    name: 'a zone without a node does not hold back a pod whose volume is elsewhere',
    objects: [holding('a', 'web-8'), boundClaim('data', 'a'), pod('web-0', { claims: ['data'], ...spreading(ZONE) })],
    want: { zones: ['a'] },
  },
  {
    name: 'ScheduleAnyway gives way',
    objects: [node('nc', 'c', TAINTED), replicas('web', 2, spreading(ZONE, { whenUnsatisfiable: 'ScheduleAnyway' }))],
    pools: inZones('a'),
    want: { zones: ['a', 'a'] },
  },
  {
    name: "a spread may be over a pool's own label",
    objects: [replicas('web', 2, spreading('team'))],
    pools: [pool('general', TYPES, { requirements: [need('team', 'In', 'red', 'blue')] })],
    want: { teams: ['blue', 'red'] },
  },
  {
    name: 'a spread by hostname puts at most maxSkew on a node',
    objects: [replicas('web', 5, { cpu: '100m', ...spreading(HOST, { maxSkew: 2 }) })],
    want: { types: ['m.2', 'm.2', 'm.2'] },
  },
  {
    name: 'where no node can be added, a spread by hostname counts only those that there are',
    objects: [replicas('web', 3, spreading(HOST))],
    pools: oneNode,
    want: { together: ['web-0 web-1 web-2'] },
  },
  {
    name: 'anti-affinity by hostname gives each pod a node',
    objects: [replicas('web', 2, apart(term(HOST, 'web')))],
    want: { together: ['web-0', 'web-1'] },
  },
  {
    name: 'anti-affinity by zone fills every zone in one pass',
    objects: [replicas('web', 4, apart(term(ZONE, 'web')))],
    want: { zones: [...'abc'], unplaced: ['web-3'] },
  },
  {
    name: "a running pod's anti-affinity binds new pods",
    objects: [holding('a', 'db', apart(term(ZONE, 'web'))), pod('web')],
    pools: inZones('a', 'c'),
    want: { zones: ['c'] },
  },
  {
    name: "a planned pod's anti-affinity binds the smaller pods after it",
    objects: [pod('db', { cpu: 1, ...apart(term(HOST, 'web')) }), pod('web')],
    want: { together: ['db', 'web'] },
  },
  {
    name: 'a term reaches only the namespaces that it names',
    objects: [
      pod('web', { namespace: 'other', cpu: '100m' }),
      pod('near', apart(term(HOST, 'web'))),
      pod(
        'far',
        apart({
          topologyKey: HOST,
          labelSelector: { matchExpressions: [need('app', 'In', 'web', 'near')] },
          namespaceSelector: {},
        }),
      ),
    ],
    want: { together: ['far', 'near web'] },
  },
  {
    name: 'a pod that can go anywhere leaves the only zone of one that cannot',
    objects: [pod('web-0', { cpu: 1, ...apart(term(ZONE, 'web')) }), pod('web-1', { nodeSelector: { [ZONE]: 'a' } })],
    pools: inZones('a', 'b'),
    want: { zones: ['a', 'b'] },
  },
  {
    name: 'preferred anti-affinity is kept while nodes can be added',
    objects: [replicas('web', 2, { affinity: { podAntiAffinity: rather(term(HOST, 'web')) } })],
    want: { together: ['web-0', 'web-1'] },
  },
  {
    name: 'preferred anti-affinity gives way to a limit',
    objects: [replicas('web', 2, { affinity: { podAntiAffinity: rather(term(HOST, 'web')) } })],
    pools: oneNode,
    want: { together: ['web-0 web-1'] },
  },
  {
    name: 'affinity follows a running pod',
    objects: [holding('b', 'db'), pod('web', near(term(ZONE, 'db')))],
    want: { zones: ['b'] },
  },
  {
    name: 'affinity with nobody to follow fails',
    objects: [pod('web', near(term(ZONE, 'db')))],
    want: { unplaced: ['web'] },
  },
  {
    name: 'pods that seek their own kind start one group',
    objects: [replicas('web', 3, { cpu: 3, ...near(term(HOST, 'web')) })],
    want: { together: ['web-0 web-1'], unplaced: ['web-2'] },
  },
  {
    name: 'one pod must match all the terms of an affinity',
    objects: [
      holding('a', 'db'),
      holding('b', 'cache'),
      pod('web', near(term(ZONE, 'db'), { topologyKey: ZONE, labelSelector: app('cache') })),
    ],
    want: { unplaced: ['web'] },
  },
  {
    name: 'room is left beside a pod that others seek',
    objects: [replicas('db', 2, { cpu: 3.5 }), replicas('web', 2, { cpu: 4, ...near(term(HOST, 'db')) })],
    want: { types: ['m.8', 'm.8'] },
  },
  {
    name: 'a sought pod goes where its seeker can follow',
    objects: [pod('db'), pod('web', { nodeSelector: { [ZONE]: 'c' }, ...near(term(ZONE, 'db')) })],
    want: { zones: ['c', 'c'] },
  },
  {
    name: "a DaemonSet's pod meets an affinity",
    objects: [daemonSet('agent'), pod('web', near(term(HOST, 'agent')))],
    want: { together: ['web'] },
  },
]);
