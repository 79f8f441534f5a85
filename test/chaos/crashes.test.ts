/** @module-tag long */

import { expect, test } from 'vitest';
import { callsOf, runCrash } from './crashes.ts';

/** A crash at a read leaves what a crash after the write before it would. `npm run chaos -- --crashes` tries those too. */
const CHANGES = /write|patch|create|delete|evict|terminate/i;

test.each(['scale-up', 'interruption'])('%s survives a crash after each change that it makes', async (workflow) => {
  const calls = [...(await callsOf(workflow)).entries()].filter(
    ([, { functionName, operation }]) =>
      functionName !== 'disrupt' && functionName !== 'relay' && CHANGES.test(operation),
  );
  expect(calls.map(([, { operation }]) => operation)).toContain('fleet.createFleet');
  for (const [call, { operation }] of calls) {
    const { violations } = await runCrash({ workflow, call });
    expect(violations, `call ${call}, ${operation}`).toEqual([]);
  }
});
