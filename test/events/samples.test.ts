import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { signalsOf } from '../../core/decide/lifecycle/signals.ts';
import { publishedRecord } from '../../events/audit.ts';
import * as messages from '../../events/messages.ts';
import { awsNotice } from '../../events/notices.ts';
import { deployment } from '../scenarios/support/manifests.ts';
import { startWorld } from '../scenarios/support/world.ts';

const folder = new URL('../../events/samples/', import.meta.url);
const read = (file) => JSON.parse(readFileSync(new URL(file, folder), 'utf8'));
const { provisionRequested, disruptionRequested, lifecycleMessage, sweepMessage } = messages;
const schemas = [provisionRequested, disruptionRequested, lifecycleMessage, sweepMessage, awsNotice, publishedRecord];

test.each(readdirSync(folder))('%s fits exactly one schema', (file) => {
  expect(schemas.filter((schema) => schema.safeParse(read(file)).success)).toHaveLength(1);
});

test.each([
  ['spot-interruption-warning.json', 'reclaim', 'SpotInterrupted'],
  ['reservation-interruption-warning.json', 'reclaim', 'CapacityReservationInstanceInterrupted'],
  ['rebalance-recommendation.json', 'rebalance', 'SpotRebalanceRecommendation'],
  ['state-change.json', 'end', 'InstanceStopping'],
  ['health-event.json', 'retire', 'InstanceUnhealthy'],
])('%s means %s', (file, action, reason) => {
  expect(signalsOf(awsNotice.parse(read(file)))).toMatchObject([{ instanceId: 'i-0123456789abcdef0', action, reason }]);
});

test('a notice from any source but AWS is refused', () => {
  expect(awsNotice.safeParse({ ...read('spot-interruption-warning.json'), source: 'my.app' }).success).toBe(false);
});

test('what a run publishes fits the documented schema', async () => {
  const world = await startWorld([deployment('web')]);
  await world.settle();
  const events = world.bus.published;
  expect(events.map(({ detailType }) => detailType)).toContain('NodeClaim Launched');
  for (const { detail } of events) expect(publishedRecord.strict().parse(detail)).toEqual(detail);
});
