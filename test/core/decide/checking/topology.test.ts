import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { daemonSet, node, pod, required, spread, term } from './build.ts';
import { rule } from './judge.ts';

const { zone: ZONE, hostname: HOST } = LABEL;
const inZones = (...nodes) => ({ launch: nodes.map(([zones, ...pods]) => ({ zones: [...zones], pods })) });
const replicas = (count, spec) => Array.from({ length: count }, (_, index) => pod(`web-${index + 1}`, spec));
const spreading = (key, more) => ({ topologySpreadConstraints: [spread(key, 'web', more)] });
const shunning = (...terms) => ({ affinity: { podAntiAffinity: required(...terms) } });
const seeking = (...terms) => ({ affinity: { podAffinity: required(...terms) } });
const threeZones = [node('n1', 'a'), node('n2', 'b'), node('n3', 'c')];

rule(
  'zone spread holds',
  {
    objects: [...threeZones, ...replicas(3, spreading(ZONE))],
    ...inZones(['a', 'web-1'], ['b', 'web-2'], ['c', 'web-3']),
  },
  {
    [`skew of 2 at ${ZONE}=a`]: inZones(['a', 'web-1', 'web-2'], ['b', 'web-3']),
    [`skew of 2 at ${ZONE}=b`]: inZones(['a', 'web-1'], ['b', 'web-2'], ['bc', 'web-3']),
    'spreads over rack, which new node 1 of general lacks': { objects: replicas(3, spreading('rack')) },
  },
);

rule(
  'only zones with a node are domains',
  { objects: replicas(2, spreading(ZONE)), ...inZones(['a', 'web-1', 'web-2']) },
  {
    'skew of 2': { objects: [node('n2', 'b'), ...replicas(2, spreading(ZONE))] },
    'and maxSkew is 1': { objects: replicas(2, spreading(ZONE, { minDomains: 2 })) },
    [`${ZONE}=a`]: {
      objects: [...replicas(2, spreading(ZONE)), pod('api-1')],
      ...inZones(['a', 'web-1', 'web-2'], ['ab', 'api-1']),
    },
  },
);

rule('a leaving node is no domain', {
  objects: [node('n2', 'b'), ...replicas(2, spreading(ZONE))],
  ...inZones(['a', 'web-1', 'web-2']),
  input: { leaving: ['n2'] },
});

const pinned = (more) => [node('n2', 'b'), ...replicas(2, { nodeSelector: { [ZONE]: 'a' }, ...spreading(ZONE, more) })];
rule(
  'nodeAffinityPolicy decides which nodes count',
  { objects: pinned({}), ...inZones(['a', 'web-1', 'web-2']) },
  {
    'skew of 2': { objects: pinned({ nodeAffinityPolicy: 'Ignore' }) },
  },
);

const besideTainted = (more) => [
  node('n2', 'b', { taints: [{ key: 'k', effect: 'NoSchedule' }] }),
  ...replicas(2, spreading(ZONE, more)),
];
rule(
  'nodeTaintsPolicy decides which nodes count',
  { objects: besideTainted({ nodeTaintsPolicy: 'Honor' }), ...inZones(['a', 'web-1', 'web-2']) },
  {
    'skew of 2': { objects: besideTainted({}) },
  },
);

const rollout = (more) => [
  ...threeZones,
  pod('web-0', { nodeName: 'n1', labels: { rev: '1' } }),
  pod('web-1', { labels: { rev: '2' }, ...spreading(ZONE, more) }),
];
rule(
  'matchLabelKeys leaves out other revisions',
  { objects: rollout({ matchLabelKeys: ['rev'] }), place: { n1: ['web-1'] } },
  {
    'skew of 2': { objects: rollout({}) },
  },
);

const skewed = [...threeZones, ...replicas(3, { nodeName: 'n1', ...spreading(ZONE) }), pod('web-4', spreading(ZONE))];
rule(
  'skew that is already there is no fault',
  { objects: skewed, place: { n2: ['web-4'] } },
  { 'skew of 4': { place: { n1: ['web-4'] } } },
);

rule(
  'each new node is a host of its own',
  { objects: replicas(4, spreading(HOST)), ...inZones(['ab', 'web-1', 'web-2'], ['ab', 'web-3', 'web-4']) },
  {
    [`skew of 2 at ${HOST}=new node 1`]: inZones(['a', 'web-1', 'web-2', 'web-3'], ['a', 'web-4']),
  },
);

rule(
  'host anti-affinity holds',
  { objects: replicas(2, shunning(term(HOST, 'web'))), ...inZones(['a', 'web-1'], ['a', 'web-2']) },
  {
    'web-1 and default/web-2 may share': inZones(['a', 'web-1', 'web-2']),
    'web-1 and default/logs may share': { objects: [...replicas(2, shunning(term(HOST, 'logs'))), daemonSet('logs')] },
  },
);

rule(
  'zone anti-affinity holds wherever a node lands',
  { objects: replicas(2, shunning(term(ZONE, 'web'))), ...inZones(['a', 'web-1'], ['bc', 'web-2']) },
  {
    [`may share ${ZONE}=b`]: inZones(['ab', 'web-1'], ['bc', 'web-2']),
  },
);

const hermit = (more, termFields) => [
  node('n1', 'a'),
  pod('db-1', { nodeName: 'n1', ...shunning(term(ZONE, 'web', termFields)), ...more }),
  pod('web-1'),
];
rule(
  "a bound pod's anti-affinity binds newcomers in its namespaces",
  { objects: hermit({ namespace: 'data' }), ...inZones(['a', 'web-1']) },
  {
    'web-1 and default/db-1': { objects: hermit({}) },
    'web-1 and data/db-1': { objects: hermit({ namespace: 'data' }, { namespaces: ['default'] }) },
    'data/db-1 may share': { objects: hermit({ namespace: 'data' }, { namespaceSelector: {} }) },
  },
);

rule('bound pods that already clash are no fault', {
  objects: [node('n1', 'a'), ...replicas(2, { nodeName: 'n1', ...shunning(term(HOST, 'web')) }), pod('api-1')],
  place: { n1: ['api-1'] },
});

const nearDb = pod('web-1', seeking(term(ZONE, 'db')));
rule(
  'affinity needs a partner in the domain',
  { objects: [node('n1', 'a'), pod('db-1', { nodeName: 'n1' }), nearDb], ...inZones(['a', 'web-1']) },
  {
    'web-1 has no pod to meet its affinity': inZones(['ab', 'web-1']),
    'has no pod to meet': { objects: [nearDb] },
  },
);

rule(
  'a partner may arrive in the same plan',
  { objects: [pod('db-1'), nearDb], ...inZones(['ab', 'web-1', 'db-1']) },
  {
    'web-1 has no pod': inZones(['ab', 'db-1'], ['a', 'web-1']),
    'db-1 has no pod': { objects: [pod('db-1', seeking(term(ZONE, 'web'))), nearDb] },
  },
);

const flock = replicas(2, seeking(term(ZONE, 'web')));
rule(
  'only the first of its kind may start a domain',
  { objects: flock, ...inZones(['a', 'web-1'], ['a', 'web-2']) },
  {
    'web-2 has no pod': inZones(['a', 'web-1'], ['b', 'web-2']),
    'web-1 has no pod': { objects: [...flock, node('n2', 'b'), pod('web-0', { nodeName: 'n2' })] },
  },
);

const nearBoth = pod(
  'web-1',
  seeking(term(ZONE, 'db'), { topologyKey: ZONE, labelSelector: { matchLabels: { tier: 'gold' } } }),
);
rule(
  'one pod must match all the terms',
  {
    objects: [nearBoth, pod('db-1', { labels: { tier: 'gold' } }), pod('api-1')],
    ...inZones(['a', 'web-1', 'db-1', 'api-1']),
  },
  {
    'web-1 has no pod': { objects: [nearBoth, pod('db-1'), pod('api-1', { labels: { tier: 'gold' } })] },
  },
);
