/** @module-tag long */

import { expect, test } from 'vitest';
import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import { UNUSABLE_KMS_KEY } from '../../../sim/cloud/fleet.ts';
import { deployment, nodePool } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

test('when only spot instances are broken, the third launch is on-demand', async () => {
  const world = await startWorld([nodePool({ capacityTypes: ['spot', 'on-demand'] }), deployment('web')]);
  world.fleet.failsToStart = ({ spot }) => (spot ? UNUSABLE_KMS_KEY : undefined);
  await world.runUntil(() => world.summary().pods.running === 1, '15m');
  expect(world.history.launches.map(({ spot }) => spot)).toEqual([true, true, false]);
});

test('a type that has failed in one pool is not tried afresh in the next', async () => {
  const preferred = nodePool({ name: 'preferred', weight: 10, types: ['m5.large'] });
  const world = await startWorld([preferred, nodePool(), deployment('web')]);
  world.fleet.failsToStart = ({ instanceType }) => (instanceType === 'm5.large' ? UNUSABLE_KMS_KEY : undefined);
  await world.runUntil(() => world.summary().pods.running === 1, '15m');
  expect(world.history.launches.map(({ instanceType }) => instanceType)).toEqual(['m5.large', 'm5.xlarge']);
});

test('a drifted node is replaced by another type once the cheapest has failed', async () => {
  const pool = nodePool({ disruption: { consolidateAfter: 'Never' } });
  const world = await startWorld([pool, deployment('web')]);
  await world.settle();
  world.fleet.failsToStart = ({ instanceType }) => (instanceType === 'm5.large' ? UNUSABLE_KMS_KEY : undefined);
  world.patch('NodePool', 'default', { spec: { template: { metadata: { labels: { version: '2' } } } } });
  await world.runFor('20m');
  expect(world.history.launches.map(({ instanceType }) => instanceType)).toEqual(['m5.large', 'm5.large', 'm5.xlarge']);
  expect(world.history.evictions).toHaveLength(1);
});

test('the pods of a hard spread do not take turns at launching nodes that never initialize', async () => {
  const labelSelector = { matchLabels: { app: 'web' } };
  const spread = { maxSkew: 1, topologyKey: LABEL.zone, whenUnsatisfiable: 'DoNotSchedule', labelSelector };
  const pool = nodePool({ template: { startupTaints: [{ key: 'example.com/starting', effect: 'NoSchedule' }] } });
  const web = deployment('web', { replicas: 6, cpu: '250m', spec: { topologySpreadConstraints: [spread] } });
  const world = await startWorld([pool, web, deployment('other', { cpu: '700m' })]);
  world.kubelets.removesStartupTaints = false;
  await world.runFor('2h');
  const before = world.history.launches.length;
  await world.runFor('1h');
  expect(world.history.launches.length - before).toBeLessThanOrEqual(2);
});
