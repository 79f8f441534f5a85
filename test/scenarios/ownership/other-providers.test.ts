import { expect, test } from 'vitest';
import { lintInputOf } from '../../../core/decide/lint/from-cluster.ts';
import { lint } from '../../../core/decide/lint/lint.ts';
import { clusterFrom } from '../../../core/model/cluster/from-objects.ts';
import { deployment, nodePool } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';
import { adopt, doctorOn, idOf, modeOf, nodeClaim } from './support.ts';

const AUTO_MODE = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };
const PROVIDERS = [
  AUTO_MODE,
  { group: 'karpenter.cluster.x-k8s.io', kind: 'ClusterAPINodeClass', name: 'default' },
  { group: 'karpenter.k8s.aws', kind: 'OtherNodeClass', name: 'default' },
];

function theirPool(nodeClassRef) {
  const disruption = { budgets: [{ nodes: '1', schedule: '0 0 30 2 *', duration: '1h' }] };
  return nodePool({ name: 'managed', labels: { run: 'managed' }, weight: 100, disruption, template: { nodeClassRef } });
}

function theirClaim(nodeClassRef) {
  const { spec, metadata, ...claim } = nodeClaim('managed-f', idOf('f'));
  const labels = { 'karpenter.sh/nodepool': 'managed' };
  return { ...claim, metadata: { ...metadata, labels }, spec: { ...spec, nodeClassRef } };
}

/** EC2 does not show tenon its instance. */
const theirNode = {
  apiVersion: 'v1',
  kind: 'Node',
  metadata: {
    name: 'f',
    labels: { 'karpenter.sh/nodepool': 'managed', 'karpenter.sh/initialized': 'true' },
    finalizers: ['karpenter.sh/termination'],
  },
  spec: { providerID: `aws:///us-east-1a/${idOf('f')}`, taints: [{ key: 'theirs', effect: 'NoSchedule' }] },
  status: { capacity: { cpu: '64', memory: '256Gi', pods: '110' }, conditions: [{ type: 'Ready', status: 'True' }] },
};

test.each(PROVIDERS)('a pool of the kind $kind, its claim and its node are left alone', async (ref) => {
  const theirs = deployment('theirs', { spec: { nodeSelector: { run: 'managed' } } });
  const objects = [nodePool(), theirPool(ref), theirClaim(ref), theirs, deployment('ours')];
  const world = await startWorld(objects, { settings: { clusterLimits: 'cpu=8' } });
  world.api.apply(theirNode);
  const writes = [];
  world.kube.admit = ({ verb, kind, name }) => {
    if (!['list', 'watch', 'get'].includes(verb) && /^(managed|f$|f\.)/.test(name))
      writes.push(`${verb} ${kind} ${name}`);
  };
  await world.runFor('31m');
  expect([await modeOf(world), await doctorOn(world, 'NodePools')]).toEqual(['active', 'ok']);
  expect((await adopt(world)).diagnostics).toEqual([]);
  world.delete('Node', 'f');
  await world.runFor('3m');
  expect(world.machines.all().map(({ tags }) => tags['karpenter.sh/nodepool'])).toEqual(['default']);
  expect(world.history.pods).toMatchObject({ running: 1, pending: 1 });
  expect(writes).toEqual([]);
});

test('a pod that waits for such a pool is told whose it is', async () => {
  const world = await startWorld([theirPool(AUTO_MODE), deployment('theirs')]);
  await world.runFor('2m');
  expect(world.api.all('Event').map(({ message }) => message)).toContainEqual(expect.stringContaining('EKS Auto Mode'));
});

test.each([
  [AUTO_MODE, ['other-provider']],
  [{ group: 'karpenter.k8s.aws/v1', kind: 'EC2NodeClass', name: 'default' }, ['invalid']],
])('lint says only one thing of a pool with the class %o', (ref, rules) => {
  const input = lintInputOf(clusterFrom([theirPool(ref)]), { usablePools: [] });
  expect(lint(input).map(({ rule }) => rule)).toEqual(rules);
});
