import { expect, test } from 'vitest';
import { ServiceError } from '../../../core/base/errors.ts';
import { records, steadyPool } from '../disruption/support.ts';
import { deployment, node, pod, statefulSet, storageClass } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

const conditionOf = (world, type: string) =>
  world.api.all('NodeClaim')[0]?.status.conditions.find((condition) => condition.type === type);

test('an instance whose Node may not be patched says why, and is given up like any that does not join', async () => {
  const world = await startWorld([deployment('web')]);
  world.kube.admit = ({ verb, kind }) => {
    if (verb === 'patch' && kind === 'Node') throw new ServiceError('403', 'denied by policy');
  };
  await world.runFor('5m');
  expect(conditionOf(world, 'Registered').message).toContain('denied by policy');
  await world.runUntil(() => world.history.terminations.length === 1, '13m');
  expect(records(world, 'Deleting')[0].message).toContain('denied by policy');
  world.kube.admit = () => {};
  await world.settle();
  expect(world.summary()).toMatchObject({ pods: { running: 1 }, instances: { launched: 2, running: 1 } });
});

test('a pod that cannot be read is drained with the rest', async () => {
  const odd = pod('odd', { node: 'n0', bare: true, spec: { tolerations: [{ key: 'a', operator: 'SemverGt' }] } });
  const world = await startWorld([steadyPool(), node('n0'), odd, pod('plain', { node: 'n0' })]);
  await world.runFor('3m');
  world.delete('Node', 'n0');
  await world.runUntil(() => world.history.terminations.length === 1, '5m');
  expect(world.history.evictions.map(({ how }) => how)).toEqual(['evicted', 'evicted']);
});

test('a pod that may not be deleted at its deadline holds up no eviction, and is named', async () => {
  const pool = steadyPool({ template: { terminationGracePeriod: '10m' } });
  const slow = pod('slow', { node: 'n0', spec: { terminationGracePeriodSeconds: 3600 } });
  const world = await startWorld([pool, node('n0'), slow, pod('plain', { node: 'n0' })]);
  await world.runFor('3m');
  world.kube.admit = ({ verb, kind }) => {
    if (verb === 'delete' && kind === 'Pod') throw new ServiceError('403', 'denied by policy');
  };
  world.delete('Node', 'n0');
  await world.runFor('2m');
  expect(world.history.evictions.map(({ object }) => object.metadata.name)).toEqual(['plain']);
  expect(records(world, 'Terminating')).toEqual([]);
  expect(JSON.stringify(world.api.all('NodeClaim'))).toContain('default/slow cannot be deleted');
});

test.each([
  { gracePeriod: '5m', within: '6m', reason: 'TerminationGracePeriodElapsed' },
  { gracePeriod: '1h', within: '17m', reason: 'VolumeDetachmentTimeout' },
  { gracePeriod: undefined, within: '17m', reason: 'VolumeDetachmentTimeout' },
])(
  'a volume that stays attached, with grace period $gracePeriod, gives $reason',
  async ({ gracePeriod, within, reason }) => {
    const pool = steadyPool({ template: { terminationGracePeriod: gracePeriod } });
    const world = await startWorld([pool, storageClass('gp3'), statefulSet('db', { storageClass: 'gp3' })]);
    await world.settle();
    const [{ metadata }] = world.api.all('VolumeAttachment');
    world.patch('VolumeAttachment', metadata.name, { metadata: { finalizers: ['example.com/slow'] } });
    world.delete('NodeClaim', world.api.all('NodeClaim')[0].metadata.name);
    await world.runUntil(() => conditionOf(world, 'InstanceTerminating'), within);
    expect(conditionOf(world, 'VolumesDetached')).toMatchObject({ status: 'False', reason });
  },
);

test('replacing the NodePool CRD terminates nothing, though it is back before tenon looks', async () => {
  const name = 'nodepools.karpenter.sh';
  const world = await startWorld([steadyPool(), deployment('web')]);
  await world.settle();
  world.delete('CustomResourceDefinition', name);
  world.delete('NodePool', 'default');
  world.apply({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name } });
  await world.runFor('5m');
  world.apply(steadyPool());
  await world.runFor('10m');
  expect(world.summary()).toMatchObject({ evictions: 0, instances: { launched: 1, terminated: 0 } });

  world.delete('NodeClaim', world.api.all('NodeClaim')[0].metadata.name);
  await world.runUntil(() => world.history.terminations.length === 1, '5m');
});
