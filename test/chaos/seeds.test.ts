/** @module-tag long */

import { expect, test } from 'vitest';
import { runSeed } from './run-seed.ts';

test.each([1, 2, 3])('seed %i keeps every guarantee for at least an hour', async (seed) => {
  const { violations, faults, launches, simulatedMs } = await runSeed(seed);
  expect(violations).toEqual([]);
  expect(faults).not.toEqual({});
  expect(launches).toBeGreaterThan(0);
  expect(simulatedMs).toBeGreaterThanOrEqual(3_600_000);
});

test('a seed replays the same run, whatever ran before it', async () => {
  const first = await runSeed(11);
  await runSeed(13);
  expect(await runSeed(11)).toEqual(first);
});
