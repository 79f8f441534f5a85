import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lintFiles } from '../../../../cli/lint/files.ts';
import { folderWith } from '../../../cli/files.ts';
import { daemonSet, deployment, nodeClass, nodePool, oneOf } from '../../../scenarios/support/manifests.ts';

const PROTECT = 'karpenter.sh/do-not-disrupt';
const pool = (options = {}) =>
  nodePool({ limits: { cpu: 100 }, ...options, template: { expireAfter: 'Never', ...options.template } });
const pinned = (spec = {}) => nodeClass({ alias: 'al2023@v20250101', ...spec });
const byId = (amiFamily, spec = {}) => pinned({ amiFamily, amiSelectorTerms: [{ id: 'ami-0123' }], ...spec });
const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
const pdb = (spec, name = 'web') => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name },
  spec: { selector: { matchLabels: { app: 'web' } }, ...spec },
});
const bursting = (limit, options = {}) =>
  deployment('web', {
    ...options,
    spec: { containers: [{ name: 'a', resources: { requests: { memory: '1Gi' }, limits: { memory: limit } } }] },
  });
const spot = (options = {}) => pool({ name: 'spot', types: null, capacityTypes: ['spot'], ...options });
const budgets = (...list) => pool({ disruption: { budgets: list } });
const window = { schedule: '0 9 * * mon-fri', duration: '8h' };
const tainted = { taints: [{ key: 'gpu', effect: 'NoSchedule' }] };
const bootstrap = '#!/bin/bash\n/etc/eks/bootstrap.sh shop\n';
const outsidePools = {
  nodeSelectorTerms: [{ matchExpressions: [{ key: 'karpenter.sh/nodepool', operator: 'DoesNotExist' }] }],
};
const zone = (name) => [oneOf('topology.kubernetes.io/zone', name)];

const cases = [
  ['a careful pool and class', [], []],
  ['the latest image', [nodeClass()], ['image-latest']],
  [
    'a recommended SSM parameter',
    [byId('AL2023', { amiSelectorTerms: [{ ssmParameter: '/aws/service/eks/x/recommended/image_id' }] })],
    ['image-latest'],
  ],
  ['Windows, which has only the latest', [nodeClass({ alias: 'windows2022@latest' })], []],
  ['a version still to be filled in', [nodeClass({ alias: `al2023@\${VERSION}` })], []],
  ['AL2', [nodeClass({ alias: 'al2@v20250101' })], ['al2-end-of-life']],
  [
    'Ubuntu under AL2',
    [byId('AL2', { blockDeviceMappings: [{ deviceName: '/dev/sda1', ebs: { volumeSize: '20Gi' } }] })],
    [],
  ],
  ['a call to bootstrap.sh', [pinned({ userData: bootstrap })], ['bootstrap-in-user-data']],
  ['that call under Custom', [byId('Custom', { userData: bootstrap })], []],
  [
    'a mention of bootstrap.sh',
    [pinned({ userData: '# a; /etc/eks/bootstrap.sh\nsed -i s/a/b/ /etc/eks/bootstrap.sh' })],
    [],
  ],
  ['two hops', [pinned({ metadataOptions: { httpPutResponseHopLimit: 2 } })], ['metadata-hop-limit']],
  ['two hops to nothing', [pinned({ metadataOptions: { httpPutResponseHopLimit: 2, httpEndpoint: 'disabled' } })], []],
  ['expiry with no deadline', [pool({ template: { expireAfter: '48h' } })], ['expiry-without-grace-period']],
  ['expiry with one', [pool({ template: { expireAfter: '48h', terminationGracePeriod: '1h' } })], []],
  ['no limits', [pool({ limits: undefined })], ['no-limits']],
  ['a limit on no resource', [pool({ limits: { cpus: 100, nodes: 5, 'nvidia.com/gpu': 1 } })], ['unknown-limit']],
  ['a static pool', [pool({ limits: undefined, replicas: 3 })], []],
  ['a misspelt class', [pool({ nodeClass: 'defualt' })], ['node-class-missing']],
  ['like pools', [pool(), pool({ name: 'b' })], ['pools-overlap']],
  ['pools apart by weight', [pool(), pool({ name: 'b', weight: 1 })], []],
  ['pools apart by taint', [pool(), pool({ name: 'b', template: tainted })], []],
  ['pools apart by label', [pool({ labels: { team: 'a' } }), pool({ name: 'b', labels: { team: 'b' } })], []],
  [
    'pools apart by zone',
    [pool({ requirements: zone('eu-west-1a') }), pool({ name: 'b', requirements: zone('eu-west-1b') })],
    [],
  ],
  [
    'pools apart by type',
    [pool(), pool({ name: 'b', types: null, requirements: [oneOf('kubernetes.io/arch', 'arm64')] })],
    [],
  ],
  ['one type', [pool({ types: ['m5.large'] })], ['few-instance-types']],
  ['four types on spot', [pool({ capacityTypes: ['spot', 'on-demand'] })], ['few-instance-types']],
  ['types that the bundled table lacks', [pool({ types: ['m5.large', 'x2gd.large', 'z1d.large'] })], []],
  ['only such types', [pool({ types: ['x2gd.large'] })], ['requirements-unchecked']],
  ['spot alone', [spot()], ['spot-no-fallback']],
  ['spot beside on-demand', [spot(), pool()], []],
  ['spot beside a tainted pool', [spot(), pool({ template: tainted })], ['spot-no-fallback']],
  ['m5 on arm64', [pool({ requirements: [oneOf('kubernetes.io/arch', 'arm64')] })], ['requirements-unmet']],
  [
    'Windows from a Linux class',
    [pool({ types: null, requirements: [oneOf('kubernetes.io/os', 'windows')] })],
    ['requirements-unmet'],
  ],
  [
    'a label against a requirement',
    [pool({ labels: { team: 'a' }, requirements: [oneOf('team', 'b')] })],
    ['requirements-unmet'],
  ],
  [
    'minValues out of reach',
    [pool({ requirements: [{ key: 'karpenter.k8s.aws/instance-family', operator: 'Exists', minValues: 2 }] })],
    ['requirements-unmet'],
  ],
  ['a pool for reservations', [pool({ capacityTypes: ['reserved'], types: ['m5.large'] })], []],
  ['a higher memory limit', [bursting('2Gi')], ['memory-limit-above-request']],
  ['the same limit in other units', [bursting('1024Mi')], []],
  [
    'a higher limit without consolidation',
    [bursting('2Gi'), pool({ disruption: { consolidationPolicy: 'WhenEmpty' } })],
    [],
  ],
  ['a higher limit outside the pool', [bursting('2Gi'), pool({ template: tainted })], []],
  ...['True', 'yes', '1d', '0s'].map((value) => [
    `do-not-disrupt: ${value}`,
    [deployment('web', { annotations: { [PROTECT]: value } })],
    ['do-not-disrupt-no-effect'],
  ]),
  ...['true', 'false', '4h'].map((value) => [
    `do-not-disrupt: ${value}`,
    [deployment('web', { annotations: { [PROTECT]: value } })],
    [],
  ]),
  [
    'protection of a Deployment itself',
    [annotated(deployment('web'), { [PROTECT]: 'true' })],
    ['do-not-disrupt-no-effect'],
  ],
  [
    'protection of it and its pods',
    [annotated(deployment('web', { annotations: { [PROTECT]: 'true' } }), { [PROTECT]: 'true' })],
    [],
  ],
  [
    'a made-up annotation',
    [pool({ annotations: { 'karpenter.sh/spot-to-spot-consolidation': 'true' } })],
    ['unknown-annotation'],
  ],
  [
    'a retired one',
    [deployment('web', { annotations: { 'karpenter.sh/do-not-evict': 'true' } })],
    ['unknown-annotation'],
  ],
  ["a misspelling of tenon's", [pool({ annotations: { 'tenon.sh/rebalence': 'true' } })], ['unknown-annotation']],
  ['an unreadable value', [pool({ annotations: { 'tenon.sh/graceful-expiry': '1d' } })], ['annotation-value']],
  ['maxUnavailable of 0%', [pdb({ maxUnavailable: '0%' })], ['pdb-never-allows']],
  [
    'minAvailable of every replica',
    [deployment('web', { replicas: 2 }), pdb({ minAvailable: 2 })],
    ['pdb-never-allows'],
  ],
  [
    'a share that rounds up to all',
    [deployment('web', { replicas: 3 }), pdb({ minAvailable: '70%' })],
    ['pdb-never-allows'],
  ],
  ['a replica to spare', [deployment('web', { replicas: 3 }), pdb({ minAvailable: 2 })], []],
  ['replicas left to an autoscaler', [deployment('web', { replicas: null }), pdb({ minAvailable: 2 })], []],
  ['two PDBs', [deployment('web'), pdb({ maxUnavailable: 1 }), pdb({ maxUnavailable: 1 }, 'all')], ['pdb-overlap']],
  ['the termination handler', [daemonSet('aws-node-termination-handler')], ['termination-handler']],
  [
    'the handler on other nodes',
    [
      daemonSet('aws-node-termination-handler', {
        spec: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: outsidePools } } },
      }),
    ],
    [],
  ],
  ['a lone window', [budgets({ nodes: '1', ...window })], ['budget-unlimited-outside-window']],
  ['an overruled window', [budgets({ nodes: '1' }, { nodes: '4', ...window })], ['budget-never-applies']],
  [
    'silenced rules',
    [
      pool({
        limits: undefined,
        types: ['m5.large'],
        annotations: { 'tenon.sh/lint-ignore': 'no-limits, few-instance-types' },
      }),
    ],
    [],
  ],
  [
    'a rule silenced on the pod',
    [bursting('2Gi', { annotations: { 'tenon.sh/lint-ignore': 'memory-limit-above-request' } })],
    [],
  ],
  [
    'a rule silenced on a PDB',
    [annotated(pdb({ maxUnavailable: 0 }), { 'tenon.sh/lint-ignore': 'pdb-never-allows' })],
    [],
  ],
  [
    'a rule silenced elsewhere',
    [nodeClass(), pool({ annotations: { 'tenon.sh/lint-ignore': 'image-latest' } })],
    ['image-latest'],
  ],
  [
    'a misspelt rule',
    [pool({ limits: undefined, annotations: { 'tenon.sh/lint-ignore': 'no-limit' } })],
    ['no-limits', 'unknown-annotation'],
  ],
];

test.each(cases)('%s', async (_, given, want) => {
  const missing = [pool(), pinned()].filter(({ kind }) => !given.some((object) => object.kind === kind));
  const text = JSON.stringify([...missing, ...given], undefined, 1);
  const { findings } = await lintFiles([join(folderWith({ 'in.json': text }), 'in.json')], {});
  expect(findings.map(({ rule }) => rule)).toEqual(want);
  for (const { message, fix, place } of findings) expect([message, fix, place.excerpt]).not.toContain('');
});
