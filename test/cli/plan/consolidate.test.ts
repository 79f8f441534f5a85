import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadFacts } from '../../../cli/input/facts.ts';
import { previewPlan } from '../../../cli/plan/preview.ts';
import { planText } from '../../../cli/plan/text.ts';
import {
  DO_NOT_DISRUPT,
  deployment,
  node,
  nodeClass,
  nodePool,
  oneOf,
  pdb,
  pod,
} from '../../scenarios/support/manifests.ts';
import { folderWith } from '../files.ts';

const NOON = Date.parse('2026-01-07T12:00:00Z');
const PAUSED = {
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name: 'kube-system', labels: { 'tenon.sh/pause-disruption': 'true' } },
};

function xlarge(name, options) {
  const status = {
    allocatable: { cpu: '3920m', memory: '14162Mi', pods: 58 },
    conditions: [{ type: 'Ready', status: 'True' }],
  };
  return { ...node(name, { type: 'm5.xlarge', ...options }), status };
}

async function consolidate(objects, disruption, pool = {}, set = []) {
  const items = [
    nodeClass(),
    nodePool({ ...pool, disruption: disruption && { consolidateAfter: '1h', ...disruption } }),
    ...objects,
  ];
  const filename = [join(folderWith({ 'in.json': { apiVersion: 'v1', kind: 'List', items } }), 'in.json')];
  const { facts } = await loadFacts({ filename, set }, NOON);
  const preview = previewPlan(facts, { consolidate: true });
  const rows = preview.actions.map(({ kind, name, instanceType, pods }) =>
    [kind, name, instanceType, ...pods.map((it) => it.name).sort()].join(' '),
  );
  return { rows, text: planText(preview, facts.catalog).join('\n') };
}

test('rounds go on under a small budget, and nodes that came and went are not shown', async () => {
  const nodes = ['a', 'b', 'c'].flatMap((name) => [xlarge(name), pod(`on-${name}`, { node: name, cpu: '500m' })]);
  const { rows, text } = await consolidate([...nodes, xlarge('empty')]);
  expect(rows).toEqual([
    ...['a', 'b', 'c', 'empty'].map((name) => `remove ${name} m5.xlarge`),
    'create default-new-1 m5.large on-a on-b on-c',
  ]);
  expect(text).toContain('1 to launch, 4 to remove. Estimate: $0.768/h -> $0.096/h.');
});

test('pending pods are placed first', async () => {
  const { rows } = await consolidate([xlarge('a'), pod('old', { node: 'a' }), deployment('web', { cpu: '3' })]);
  expect(rows).toEqual(['hold a m5.xlarge old web-0']);
});

test.each([
  [
    'Pod default/web has the annotation karpenter.sh/do-not-disrupt',
    [pod('web', { node: 'a', annotations: DO_NOT_DISRUPT })],
    undefined,
  ],
  ['PDB default/web allows no eviction', [pod('web', { node: 'a' }), pdb('web', { maxUnavailable: 0 })], undefined],
  ['consolidateAfter is Never', [], { consolidateAfter: 'Never' }],
  ['Namespace kube-system has the label', [PAUSED], undefined],
  ['WhenEmpty', [pod('web', { node: 'a' })], { consolidationPolicy: 'WhenEmpty' }],
  ['allows 0 of 1 nodes for Empty', [], { budgets: [{ nodes: '0' }] }],
  [
    'for Underutilized until 2026-01-07T17:00',
    [pod('web', { node: 'a' })],
    { budgets: [{ nodes: '0', schedule: '0 9 * * *', duration: '8h' }] },
  ],
])('a held node says why: %s', async (words, objects, disruption) => {
  const { text } = await consolidate([xlarge('a'), ...objects], disruption);
  expect(text.split('\n').find((line) => line.includes('= hold'))).toContain(words);
});

test('a node whose own offering has no price stays', async () => {
  const { text } = await consolidate([xlarge('a', { zone: 'us-east-1z' }), pod('web', { node: 'a' })]);
  expect(text).toMatch(/= hold .* Its price is not known/);
});

test('a pool that is over its limit keeps the last node of each zone of a hard spread', async () => {
  const labelSelector = { matchLabels: { app: 'web' } };
  const spread = {
    maxSkew: 1,
    topologyKey: 'topology.kubernetes.io/zone',
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector,
  };
  const web = { labels: { app: 'web' }, spec: { topologySpreadConstraints: [spread] } };
  const nodes = ['a', 'b', 'c'].flatMap((name) => [
    xlarge(name, { zone: `us-east-1${name}` }),
    pod(`web-${name}`, { ...web, node: name }),
  ]);
  const { rows, text } = await consolidate(nodes, undefined, { limits: { cpu: '0' } });
  expect(rows).toEqual(['a', 'b', 'c'].map((name) => `hold ${name} m5.xlarge web-${name}`));
  expect(text).toContain('nodeTaintsPolicy');
});

test('a node that a pod of the lowest priority needs is not empty', async () => {
  const pad = (name) => [
    xlarge(name),
    pod(`pad-${name}`, { node: name, cpu: '3', spec: { priority: -1_000_000_000 } }),
  ];
  const { rows } = await consolidate([...pad('a'), ...pad('b')]);
  expect(rows).toEqual(['hold a m5.xlarge pad-a', 'hold b m5.xlarge pad-b']);
});

test('no pod is moved to a node that is still starting', async () => {
  const starting = xlarge('starting', { labels: { 'karpenter.sh/registered': 'true' } });
  const { rows } = await consolidate([starting, xlarge('old'), pod('web', { node: 'old', cpu: '3' })]);
  expect(rows).toEqual(['hold old m5.xlarge web', 'hold starting m5.xlarge']);
});

test('no node is launched for a pod that a PDB keeps on its leaving node', async () => {
  const leaving = { ...xlarge('old'), spec: { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] } };
  const { rows, text } = await consolidate([leaving, pod('web', { node: 'old' }), pdb('web', { maxUnavailable: 0 })]);
  expect(rows).toEqual(['remove old m5.xlarge web']);
  expect(text).toContain('once a PDB or do-not-disrupt lets 1 pod go');
});

const ONLY_ZONE_B = { requirements: [oneOf('topology.kubernetes.io/zone', 'us-east-1b')] };

test('a drifted node is replaced, though its pool is never consolidated', async () => {
  const objects = [xlarge('old'), pod('web', { node: 'old', cpu: '3' })];
  const { rows, text } = await consolidate(objects, { consolidateAfter: 'Never' }, ONLY_ZONE_B);
  expect(rows).toEqual(['remove old m5.xlarge', 'create default-new-1 m5.xlarge web']);
  expect(text).toContain('Drifted: RequirementsDrifted');
});

test("a drifted node's protected pod stays for the grace period, and gets no node meanwhile", async () => {
  const objects = [xlarge('old'), pod('web', { node: 'old', annotations: DO_NOT_DISRUPT })];
  const pool = { ...ONLY_ZONE_B, template: { terminationGracePeriod: '48h' } };
  const { rows, text } = await consolidate(objects, undefined, pool);
  expect(rows).toEqual(['remove old m5.xlarge web']);
  expect(text).toContain('once a PDB or do-not-disrupt lets 1 pod go');
});

test('a type that the bundled catalog lacks is no drift', async () => {
  const unknown = xlarge('a', { type: 'm99.xlarge' });
  const { rows } = await consolidate([unknown, pod('web', { node: 'a' })], undefined, { types: null });
  expect(rows).toEqual(['hold a m99.xlarge web']);
});

test('a surge gets a single replica past its PDB', async () => {
  const objects = [xlarge('a'), pod('web', { node: 'a' }), deployment('web'), pdb('web', { minAvailable: 1 })];
  const pool = { annotations: { 'tenon.sh/surge-single-replicas': 'true' } };
  expect((await consolidate(objects, undefined, pool)).rows).toEqual(['hold a m5.xlarge web']);
  expect((await consolidate(objects, undefined, pool, ['surgeSingleReplicas=true'])).rows).toEqual([
    'remove a m5.xlarge',
    'create default-new-1 m5.large web',
  ]);
});

test('a node that cannot be drained keeps its share of the budget', async () => {
  const leaving = { ...xlarge('old'), spec: { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] } };
  const objects = [leaving, pod('web', { node: 'old' }), pdb('web', { maxUnavailable: 0 }), xlarge('spare')];
  const { rows } = await consolidate(objects, { budgets: [{ nodes: '1' }] });
  expect(rows).toEqual(['remove old m5.xlarge web', 'hold spare m5.xlarge']);
});

test('a PDB allows evictions once its pending pods run', async () => {
  const objects = [xlarge('a'), pod('web', { node: 'a' }), deployment('web', { replicas: 2 })];
  const { rows } = await consolidate([...objects, pdb('web', { maxUnavailable: 1 })]);
  expect(rows).toEqual(['remove a m5.xlarge', 'create default-new-1 m5.large web web-0']);
});
