import { expect, test } from 'vitest';
import type { KubeObject } from '../../../../core/apis/kubernetes/objects.ts';
import { blockerOf, type Waivers } from '../../../../core/decide/disruption/blockers.ts';
import { clusterFrom } from '../../../../core/model/cluster/from-objects.ts';
import type { Cluster } from '../../../../core/model/cluster/model.ts';
import { DO_NOT_DISRUPT, node, pdb, pod } from '../../../scenarios/support/manifests.ts';

const NOW = Date.parse('2027-01-06T12:00:00Z');
const RUNNING = {
  phase: 'Running',
  startTime: '2027-01-06T11:00:00Z',
  conditions: [{ type: 'Ready', status: 'True' }],
};

const web = (options: object = {}, status: object = {}) => ({
  ...pod('web', { node: 'n', ...options }),
  status: { ...RUNNING, ...status },
});
const protectedFor = (value: string, status = {}) =>
  web({ annotations: { 'karpenter.sh/do-not-disrupt': value } }, status);
const budget = (disruptionsAllowed: number, spec = {}, name = 'web') => ({
  ...pdb(name, { selector: { matchLabels: { app: 'web' } }, ...spec }),
  status: { disruptionsAllowed },
});
const ALWAYS_ALLOW = { unhealthyPodEvictionPolicy: 'AlwaysAllow' };
const unreadable = (object: object) => ({ unreadable: [{ kind: 'Pod', name: 'odd', cause: 'bad', ...object }] });

interface Case {
  given: KubeObject[];
  annotations?: Record<string, string>;
  cluster?: Partial<Cluster>;
  waivers?: Waivers;
}

function blocker({ given, annotations, cluster: extra, waivers }: Case) {
  const cluster = { ...clusterFrom([node('n', { annotations }), ...given]), ...extra };
  expect(cluster.unreadable).toEqual(extra?.unreadable ?? []);
  return cluster.nodes.map((subject) => blockerOf(cluster, subject, NOW, waivers))[0];
}

const cases: [string, Case, string | undefined][] = [
  ['an ordinary pod', { given: [web()] }, undefined],
  ['a pod without a controller', { given: [web({ bare: true })] }, undefined],
  ["the node's annotation", { given: [], annotations: DO_NOT_DISRUPT }, 'DoNotDisrupt'],
  [
    "the node's annotation, with pods waived",
    { given: [], annotations: DO_NOT_DISRUPT, waivers: { pods: true } },
    'DoNotDisrupt',
  ],
  ['a duration on the node', { given: [], annotations: { 'karpenter.sh/do-not-disrupt': '5h' } }, undefined],
  ['a protected pod', { given: [protectedFor('true')] }, 'DoNotDisrupt'],
  ['a protected pod, waived', { given: [protectedFor('true')], waivers: { pods: true } }, undefined],
  ['a protected pod that has finished', { given: [protectedFor('true', { phase: 'Succeeded' })] }, undefined],
  ['a duration that has just ended', { given: [protectedFor('1h')] }, undefined],
  [
    'a duration on a pod that has not started',
    { given: [protectedFor('1s', { startTime: undefined })] },
    'DoNotDisrupt',
  ],
  ['"True"', { given: [protectedFor('True')] }, undefined],
  ['a PDB that allows one', { given: [web(), budget(1)] }, undefined],
  ['a PDB that allows none', { given: [web(), budget(0)] }, 'PodDisruptionBudget'],
  ['two PDBs that both allow', { given: [web(), budget(1), budget(1, {}, 'all')] }, 'PodDisruptionBudget'],
  ['AlwaysAllow and a Ready pod', { given: [web(), budget(0, ALWAYS_ALLOW)] }, 'PodDisruptionBudget'],
  [
    'AlwaysAllow and an unready pod',
    { given: [web({}, { conditions: [{ type: 'Ready', status: 'False' }] }), budget(0, ALWAYS_ALLOW)] },
    undefined,
  ],
  [
    'a PDB over a pod that is never evicted',
    { given: [web({ spec: { tolerations: [{ operator: 'Exists' }] } }), budget(0)] },
    undefined,
  ],
  [
    'an unreadable pod on it',
    { given: [], cluster: unreadable({ nodeName: 'n' }), waivers: { pods: true } },
    'Unreadable',
  ],
  ['an unreadable pod elsewhere', { given: [], cluster: unreadable({ nodeName: 'other' }) }, undefined],
  [
    "an unreadable PDB in its pod's namespace",
    { given: [web()], cluster: unreadable({ kind: 'PodDisruptionBudget', namespace: 'default' }) },
    'Unreadable',
  ],
  [
    'an unreadable PDB in another',
    { given: [web()], cluster: unreadable({ kind: 'PodDisruptionBudget', namespace: 'shop' }) },
    undefined,
  ],
  ['PDBs that are not served', { given: [], cluster: { missingKinds: ['PodDisruptionBudget'] } }, 'Unreadable'],
  ['NodeOverlays that are not served', { given: [], cluster: { missingKinds: ['NodeOverlay'] } }, undefined],
];

test.each(cases)('%s', (_name, given, reason) => {
  expect(blocker(given)?.reason).toBe(reason);
});

test('a timed protection says when it ends', () => {
  expect(blocker({ given: [protectedFor('1h30m')] })).toMatchObject({
    message: 'Pod default/web has the annotation karpenter.sh/do-not-disrupt until 2027-01-06T12:30:00Z.',
    until: NOW + 30 * 60_000,
  });
});

test('the same pods are judged by each change of the PDBs', () => {
  const cluster = clusterFrom([node('n'), web()]);
  const other = { selector: { matchLabels: { app: 'other' } } };
  const series = [[budget(1)], [budget(0)], [budget(0, other)], [budget(1), budget(1, {}, 'twin')], [budget(1)]];
  const isBlocked = series.map((budgets) => {
    const { disruptionBudgets } = clusterFrom(budgets);
    return cluster.nodes.some((subject) => blockerOf({ ...cluster, disruptionBudgets }, subject, NOW));
  });
  expect(isBlocked).toEqual([false, true, false, true, false]);
});
