import { expect, test } from 'vitest';
import { deployment, nodePool } from '../support/manifests.ts';
import { runningTypes, startWorld } from '../support/world.ts';

test('a quota that is too small for the planned node is filled with smaller ones', async () => {
  const world = await startWorld([nodePool({ types: ['m5.xlarge', 'm5.8xlarge'] })]);
  world.fleet.supply.quotas.set('on-demand Standard', 8);
  // Each m5.xlarge holds one of these, so one m5.8xlarge is the cheaper plan.
  world.apply(deployment('web', { replicas: 12, cpu: '2500m' }));
  await world.runFor('2m');
  expect(runningTypes(world)).toEqual(['m5.xlarge', 'm5.xlarge']);
});
