import { expect, test } from 'vitest';
import { changeTemplate, eventMessages, records, taintNewNodes } from '../disruption/support.ts';
import { daemonSet, deployment, node, nodePool, oneOf, pdb } from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';

const disruption = { consolidateAfter: 'Never' };

test('a DaemonSet whose pods a webhook enlarges does not make nodes launch without end', async () => {
  const world = await startWorld([nodePool({ disruption }), daemonSet('agent'), deployment('web', { cpu: '1500m' })]);
  const admit = world.api.apply.bind(world.api);
  const sidecar = { name: 'sidecar', resources: { requests: { cpu: '1' } } };
  world.api.apply = (object) => {
    if (object.kind !== 'Pod' || object.metadata.labels.app !== 'agent') return admit(object);
    const containers = [...object.spec.containers, sidecar];
    return admit({ ...object, spec: { ...object.spec, containers, priority: 1000 } });
  };
  await world.runFor('20m');
  expect(runningTypes(world)).toEqual(['m5.large', 'm5.xlarge']);
  expect(world.history.pods).toEqual({ running: 1, pending: 0 });
});

test('nodes that come up with an undeclared taint are launched ever more rarely, until the pool is fixed', async () => {
  const world = await startWorld([nodePool({ disruption }), deployment('web')]);
  const stopTainting = taintNewNodes(world);
  await world.runFor('1h');
  expect(world.history.launches.length).toBeLessThanOrEqual(6);
  expect(eventMessages(world, 'FailedScheduling').join()).toContain('example.com/unready');
  stopTainting();
  changeTemplate(world);
  await world.runUntil(() => world.history.pods.running === 1, '4m');
});

test('so are those for a pod that a PDB keeps on a node that is being drained', async () => {
  const world = await startWorld([
    nodePool({ disruption }),
    node('old'),
    deployment('web'),
    pdb('web', { minAvailable: 1 }),
  ]);
  await world.runFor('3m');
  taintNewNodes(world);
  world.delete('Node', 'old');
  await world.runFor('15m');
  expect(world.history.launches.length).toBeLessThanOrEqual(5);
});

function annotatedPool(bytes: number, options = {}) {
  const pool = nodePool({ disruption, types: ['m5.large'], ...options });
  Object.assign(pool.spec.template.metadata, { annotations: { note: 'x'.repeat(bytes) } });
  return pool;
}

test('a pool too large to store is refused, and stops no other', async () => {
  const world = await startWorld([annotatedPool(450_000, { name: 'huge', weight: 50 }), nodePool(), deployment('web')]);
  await world.runFor('5m');
  expect(world.history.pods).toEqual({ running: 1, pending: 0 });
  expect(world.find('NodePool', 'huge').status.conditions).toContainEqual(
    expect.objectContaining({ type: 'ValidationSucceeded', message: expect.stringContaining('64 KiB') }),
  );
});

/** Long, so that a few weigh as much as a whole price list. */
function overlay(name: string, type: string, spec: object) {
  const requirements = [
    oneOf(
      'node.kubernetes.io/instance-type',
      type,
      ...Array.from({ length: 40 }, (_, index) => `${'x'.repeat(50)}${index}`),
    ),
  ];
  return {
    apiVersion: 'karpenter.sh/v1alpha1',
    kind: 'NodeOverlay',
    metadata: { name },
    spec: { requirements, ...spec },
  };
}

test('a price list of one overlay for each type is not stored with every claim', async () => {
  const others = Array.from({ length: 200 }, (_, index) => overlay(`price-${index}`, `t${index}.x`, { price: '1' }));
  const objects = [nodePool({ disruption }), others, overlay('ours', 'm5.large', { price: '0.05' }), deployment('web')];
  const world = await startWorld(objects, { settings: { featureGates: 'NodeOverlay=true' } });
  await world.runFor('2m');
  expect(records(world, 'Launched')).toMatchObject([{ instanceType: 'm5.large', price: 0.05 }]);
});

test('bulky claims commit in transactions that DynamoDB accepts', async () => {
  const layers = Array.from({ length: 80 }, (_, index) =>
    overlay(`layer-${index}`, 'm5.large', { price: '1', weight: index + 1 }),
  );
  const objects = [annotatedPool(60_000), layers, deployment('web', { replicas: 20, cpu: '1500m' })];
  const world = await startWorld(objects, { settings: { featureGates: 'NodeOverlay=true' } });
  await world.runFor('3m');
  expect(world.history.pods).toEqual({ running: 20, pending: 0 });
});

test.each([
  ['the longest name', { name: `${'a'.repeat(56)}-${'b'.repeat(6)}` }],
  ['a label that only has to exist', { requirements: [{ key: 'team', operator: 'Exists' }] }],
  ['a choice of labels', { requirements: [oneOf('team', 'a', 'b')] }],
  ['a bound on a label of its own', { requirements: [{ key: 'tier', operator: 'Gt', values: ['3'] }] }],
  ['an older name for a label', { requirements: [oneOf('beta.kubernetes.io/arch', 'amd64')] }],
  ['a region', { requirements: [oneOf('topology.kubernetes.io/region', 'us-east-1')] }],
])('a pool with %s launches once, and its nodes do not drift', async (_name, options) => {
  const pool = nodePool({ disruption, types: ['m5.large'], ...options });
  const world = await startWorld([pool, deployment('web', { replicas: 2, cpu: '1500m' })]);
  await world.runFor('10m');
  expect(records(world, 'Drifted')).toEqual([]);
  expect(world.summary()).toMatchObject({ pods: { running: 2 }, instances: { launched: 2 } });
});
