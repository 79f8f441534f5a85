import { expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { checkPlan } from '../../../../core/decide/checking/check-plan.ts';
import { seededRandom } from '../../../../sim/random.ts';
import { BY_HAND, claim, disk, using, volume } from '../../../storage-objects.ts';
import {
  attachLimit,
  instanceType,
  node,
  planInput,
  plannedNode,
  pod,
  pool,
  required,
  spread,
  term,
} from '../checking/build.ts';
import { planFor, replicas, TYPES, testRows } from './planning.ts';

const GP3 = { ...BY_HAND, metadata: { name: 'gp3' }, provisioner: 'ebs.csi.aws.com' };
const sharer = (name, spec = {}) => pod(name, { cpu: 1, ...using('data'), ...spec });
const data = (options) => disk('data', { zone: 'a', ...options });
const byHand = (name, options) => volume(name, { storageClassName: 'by-hand', ...options });
const claiming = (name, options = {}, spec = {}) => [
  claim(name, { storageClassName: 'by-hand', ...options }),
  pod(name, { ...using(name), ...spec }),
];
const shards = (count) =>
  Array.from({ length: count }, (_, i) => claiming(`shard-${i}`, { storageClassName: 'gp3' }, { cpu: '10m' })).flat();
const attaching = (name, cpus, ebsAttachments) => ({ ...instanceType(name, cpus), ebsAttachments });
const ofType = (name) => ({ labels: { [LABEL.instanceType]: name, [LABEL.nodePool]: 'general' } });
const ephemeral = (storageClassName) =>
  [
    disk('etl-tmp', { zone: 'a' }),
    pod('etl', {
      nodeName: 'old',
      volumes: [{ name: 'tmp', ephemeral: { volumeClaimTemplate: { spec: { storageClassName } } } }],
    }),
  ].flat();
const inZoneB = { allowedTopologies: [{ matchLabelExpressions: [{ key: LABEL.zone, values: ['b'] }] }] };
const smallOnly = [pool('general', [instanceType('m.2', 2)])];

testRows([
  {
    name: 'pods that share a disk get one node, though two would be cheaper',
    objects: [
      data(),
      sharer('reader', { cpu: '1900m' }),
      sharer('writer', { cpu: '1900m' }),
      node('n1', 'a', { cpu: 2 }),
    ],
    want: { together: ['reader writer'], placed: [] },
  },
  {
    name: 'they take a node that exists if it holds them all',
    objects: [data(), sharer('reader'), sharer('writer'), node('n1', 'a', { cpu: 1 }), node('n2', 'a', { cpu: 2 })],
    want: { placed: ['reader n2', 'writer n2'] },
  },
  {
    name: 'disks tie pods together through a third',
    objects: [
      data(),
      disk('logs', { zone: 'a' }),
      sharer('a'),
      sharer('b', using('data', 'logs')),
      sharer('c', using('logs')),
    ],
    want: { together: ['a b c'] },
  },
  {
    name: 'the first of them goes where the others may follow',
    objects: [
      GP3,
      claim('data', { storageClassName: 'gp3' }),
      sharer('a', { cpu: 2 }),
      sharer('b', { nodeSelector: { [LABEL.zone]: 'c' } }),
    ],
    want: { together: ['a b'], zones: ['c', 'c'] },
  },
  {
    name: 'one of them may seek the other by affinity',
    objects: [
      data(),
      sharer('reader', { cpu: 2, affinity: { podAffinity: required(term(LABEL.hostname, 'writer')) } }),
      sharer('writer'),
    ],
    want: { together: ['reader writer'] },
  },
  {
    name: 'no node is bought for those that do not fit beside the disk',
    objects: [data(), replicas('web', 3, { cpu: 1, ...using('data') })],
    pools: smallOnly,
    want: { together: ['web-0'], unplaced: ['web-1', 'web-2'] },
  },
  {
    name: 'nor when the disk is in use on a full node',
    objects: [data(), node('n1', 'a', { cpu: 1 }), sharer('old', { nodeName: 'n1' }), sharer('new')],
    want: { types: [], unplaced: ['new'] },
  },
  {
    name: 'a pod that is terminating holds no disk',
    objects: [
      data(),
      node('n1', 'a', { cpu: 1 }),
      sharer('old', { nodeName: 'n1', deletionTimestamp: '2026-01-01T00:00:00Z' }),
      sharer('new'),
    ],
    want: { together: ['new'] },
  },
  ...[
    { accessModes: ['ReadWriteMany'] },
    { accessModes: ['ReadOnlyMany'] },
    { csi: { driver: 'efs.csi.aws.com' } },
  ].map((options) => ({
    name: `a volume with ${JSON.stringify(options)} serves many nodes`,
    objects: [data(options), sharer('a'), sharer('b')],
    pools: smallOnly,
    want: { together: ['a', 'b'] },
  })),
  {
    name: 'a ReadWriteOncePod disk serves one pod',
    objects: [data({ accessModes: ['ReadWriteOncePod'] }), sharer('web-0'), sharer('web-1')],
    want: { together: ['web-0'], unplaced: ['web-1'] },
  },
  {
    name: 'and that pod may move',
    objects: [data({ accessModes: ['ReadWriteOncePod'] }), node('old', 'a'), sharer('web', { nodeName: 'old' })],
    leaving: ['old'],
    want: { together: ['web'] },
  },
  {
    name: 'each volume made beforehand binds once',
    objects: [
      BY_HAND,
      byHand('v1', { zone: 'b' }),
      byHand('v2', { zone: 'c' }),
      ...['db-0', 'db-1', 'db-2'].map((name) => claiming(name)),
    ],
    want: { zones: ['b', 'c'], unplaced: ['db-2'] },
  },
  ...Object.entries({
    'too small': { size: '1Gi' },
    'of another class': { storageClassName: 'other' },
    'without the access mode': { accessModes: ['ReadOnlyMany'] },
    'of another volume mode': { volumeMode: 'Block' },
    'reserved for another claim': { claimRef: { namespace: 'default', name: 'other' } },
    released: { phase: 'Released' },
  }).map(([what, options]) => ({
    name: `a volume that is ${what} is passed over`,
    objects: [
      BY_HAND,
      byHand('v1', { zone: 'a', ...options }),
      byHand('v2', { zone: 'c', size: '20Gi' }),
      claiming('db'),
    ],
    want: { zones: ['c'] },
  })),
  {
    name: "a claim's selector chooses",
    objects: [
      BY_HAND,
      byHand('v1', { zone: 'a' }),
      byHand('v2', { zone: 'c', labels: { a: 'b' } }),
      claiming('db', { selector: { matchLabels: { a: 'b' } } }),
    ],
    want: { zones: ['c'] },
  },
  {
    name: 'a volume that is reserved for the claim comes before the class',
    objects: [
      GP3,
      volume('v1', { zone: 'c', claimRef: { namespace: 'default', name: 'db' } }),
      claiming('db', { storageClassName: 'gp3' }),
    ],
    want: { zones: ['c'] },
  },
  {
    name: "a pod gets the volume that its own selector reaches, and leaves the other's",
    objects: [
      BY_HAND,
      byHand('v1', { zone: 'a' }),
      byHand('v2', { zone: 'c' }),
      claiming('any', {}, { cpu: 2 }),
      claiming('picky', {}, { nodeSelector: { [LABEL.zone]: 'a' } }),
    ],
    want: { zones: ['a', 'c'] },
  },
  {
    name: 'local volumes are on nodes that exist, and no new node helps',
    objects: [
      BY_HAND,
      node('n1', 'a'),
      node('n2', 'a', { cpu: '1m' }),
      byHand('v1', { node: 'n1' }),
      byHand('v2', { node: 'n2' }),
      claiming('db-0'),
      claiming('db-1'),
    ],
    want: { placed: ['db-0 n1'], types: [], unplaced: ['db-1'] },
  },
  {
    name: 'a pod that has a node has taken a volume there, though its claim is not bound yet',
    objects: [
      BY_HAND,
      node('n1', 'a'),
      byHand('v1', { zone: 'a' }),
      byHand('v2', { zone: 'c' }),
      claiming('db-0', {}, { nodeName: 'n1' }),
      claiming('db-1'),
    ],
    want: { zones: ['c'] },
  },
  {
    name: 'a beta label may list zones',
    objects: [disk('data', { labels: { 'failure-domain.beta.kubernetes.io/zone': 'b__c' } }), sharer('db')],
    want: { zones: ['bc'] },
  },
  {
    name: 'an ephemeral volume is made anew where its class allows',
    objects: [{ ...GP3, ...inZoneB }, node('old', 'a'), ephemeral('gp3')],
    leaving: ['old'],
    want: { zones: ['b'] },
  },
  {
    name: 'with no class named, that is the default',
    objects: [
      {
        ...GP3,
        ...inZoneB,
        metadata: { name: 'gp3', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
      },
      node('old', 'a'),
      ephemeral(),
    ],
    leaving: ['old'],
    want: { zones: ['b'] },
  },
  {
    name: 'a node lists only the types that attach its volumes',
    objects: [GP3, shards(6)],
    pools: [pool('general', [attaching('m.2', 2, 2), attaching('n.2', 2, 6), attaching('o.2', 2, 5)])],
    want: { options: ['n.2'] },
  },
  {
    name: 'a shared disk is attached once',
    objects: [data(), replicas('web', 4, { cpu: '10m', ...using('data') })],
    pools: [pool('general', [attaching('m.2', 2, 1)])],
    want: { types: ['m.2'] },
  },
  {
    name: "a low limit that a node's type explains does not bind other types",
    objects: [GP3, shards(6), node('n1', 'a', { ...ofType('m.2'), unschedulable: true }), attachLimit('n1', 2)],
    pools: [pool('general', [attaching('m.2', 2, 2), attaching('n.2', 2, 6)])],
    want: { types: ['n.2'] },
  },
  {
    name: 'a node in flight is held to the limit of its type',
    objects: [GP3, shards(3)],
    pools: [pool('general', [attaching('m.2', 2, 2)])],
    inFlight: [
      {
        claimName: 'c1',
        launched: true,
        ...ofType('m.2'),
        taints: [],
        allocatable: { cpu: 2000, memory: 2 ** 33, pods: 10 },
        planned: [],
      },
    ],
    want: { placed: ['shard-0 c1', 'shard-1 c1'], together: ['shard-2'] },
  },
]);

test.each([
  [
    'attaches to one node at a time, and n1',
    [data(), node('n1', 'a', { cpu: 1 }), sharer('old', { nodeName: 'n1' }), sharer('new')],
  ],
  ['is ReadWriteOncePod', [data({ accessModes: ['ReadWriteOncePod'] }), sharer('a'), sharer('b')]],
  ['matches no available volume', [BY_HAND, claiming('db')]],
  [
    'other claims take every PersistentVolume',
    [BY_HAND, byHand('v1', { zone: 'a' }), claiming('db-0'), claiming('db-1')],
  ],
  ['which no new node can be', [BY_HAND, byHand('v1', { node: 'gone' }), claiming('db')]],
])('a waiting pod is told: %s', (words, objects) => {
  expect(planFor({ objects }).unplaced.map(({ reason }) => reason)).toEqual([expect.stringContaining(words)]);
});

test.each([
  ['attaches to one node', [data(), sharer('a'), sharer('b')], 2],
  ['is ReadWriteOncePod', [data({ accessModes: ['ReadWriteOncePod'] }), sharer('a'), sharer('b')], 1],
  ['no volume is left', [BY_HAND, byHand('v1', { zone: 'a' }), claiming('a'), claiming('b')], 1],
  ['cannot reach claim', [BY_HAND, byHand('v1', { zone: 'b' }), claiming('a')], 1],
  ['would have 3 volumes of ebs.csi.aws.com, and takes 2', [GP3, shards(3)], 1],
])('the checker refuses a plan where a claim or node %s', (words, objects, nodeCount) => {
  const type = attaching('m.4', 4, 2);
  const general = pool('general', [type]);
  const input = planInput(objects.flat(), [general]);
  const loads = nodeCount === 1 ? [input.pods] : input.pods.map((each) => [each]);
  const newNodes = loads.map((pods) => plannedNode(general, pods, [[type, type.offerings[0]]]));
  expect(checkPlan(input, { newNodes, placements: [], unplaced: [] })).toEqual([expect.stringContaining(words)]);
});

test('the checker accepts the plans for random mixes of volumes', () => {
  let placed = 0;
  for (let seed = 1; seed <= 150; seed++) {
    const random = seededRandom(seed, 'storage');
    const pick = (...values) => values[Math.floor(random() * values.length)];
    const some = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, (_, i) => make(i));
    const zone = () => pick('a', 'a', 'b');
    const size = () => pick('5Gi', '10Gi');
    const modes = () => [pick('ReadWriteOnce', 'ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany')];
    const claims = ['c0', 'c1', 'c2', 'c3', 'c4', 'c5'];
    const objects = [
      GP3,
      BY_HAND,
      ['n0', 'n1', 'n2'].flatMap((name) => [
        node(name, zone(), { cpu: pick(2, 4), ...ofType('m.4') }),
        ...some(1, () => attachLimit(name, pick(1, 4))),
      ]),
      some(4, (i) =>
        byHand(`v${i}`, {
          size: size(),
          storageClassName: pick('by-hand', 'by-hand', 'gp3'),
          ...pick({ zone: zone() }, { node: pick('n0', 'n1') }),
        }),
      ),
      ...claims.map((name) =>
        pick(
          disk(name, { zone: zone(), accessModes: modes() }),
          claim(name, { size: size(), storageClassName: pick('gp3', 'by-hand') }),
        ),
      ),
      some(12, (i) =>
        pod(`${pick('web', 'db')}-${i}`, {
          cpu: pick('300m', 1, 2),
          nodeName: pick(undefined, undefined, undefined, 'n0', 'n2'),
          topologySpreadConstraints: pick([], [], [spread(LABEL.zone, 'web')]),
          ...using(...new Set(some(2, () => pick(...claims)))),
        }),
      ),
    ];
    const pools = [
      pool(
        'general',
        TYPES.map((type) => ({ ...type, ebsAttachments: pick(2, 3, 8) })),
      ),
    ];
    const { newNodes, placements } = planFor({
      objects,
      pools,
      leaving: pick([], ['n2']),
      options: { effort: 0.05 },
    });
    placed += placements.length + newNodes.flatMap(({ pods }) => pods).length;
  }
  expect(placed).toBeGreaterThan(300);
});
