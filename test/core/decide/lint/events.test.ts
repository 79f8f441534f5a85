import { expect, test } from 'vitest';
import { deployment, nodePool } from '../../../scenarios/support/manifests.ts';
import { startWorld } from '../../../scenarios/support/world.ts';

const findingsIn = (world) =>
  world.api
    .all('Event')
    .filter(({ reason }) => reason === 'LintFinding')
    .map(({ type, involvedObject, message }) => `${type} ${involvedObject.kind} ${message.split(' ')[0]}`)
    .sort();

test('each finding that is not silenced is one event, and is not repeated within the hour', async () => {
  const pool = nodePool({ annotations: { 'tenon.sh/lint-ignore': 'no-limits' } });
  const web = deployment('web', { replicas: 3, annotations: { 'karpenter.sh/do-not-disrupt': 'yes' } });
  const world = await startWorld([pool, web]);
  await world.runFor('50m');
  expect(findingsIn(world)).toEqual([
    'Normal NodePool [expiry-without-grace-period]',
    'Warning EC2NodeClass [image-latest]',
    'Warning Pod [do-not-disrupt-no-effect]',
  ]);
});
