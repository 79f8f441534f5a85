import { expect, test } from 'vitest';
import { advanceEpoch, bookLaunch, readEpoch } from '../../../core/store/epoch.ts';
import { FakeTables } from '../../../sim/cloud/tables.ts';

test('of two planners that read the same epoch, one commits', async () => {
  const tables = new FakeTables();
  const epoch = await readEpoch(tables);
  expect(await tables.write([advanceEpoch(epoch).write])).toBe('written');
  expect(await tables.write([advanceEpoch(epoch).write])).toBe('conflict');
});

test('launches beyond the burst are spaced out, and urgent ones go ahead', () => {
  let epoch = { revision: 0, refilledAt: 0, urgentRefilledAt: 0 };
  const slots = [false, false, false, false, true, false].map((urgent) => {
    const booking = bookLaunch(epoch, { launchBurst: 2, launchesPerSecond: 5 }, 1000, urgent);
    epoch = booking.epoch;
    return booking.slotAt;
  });
  expect(slots).toEqual([1000, 1000, 1200, 1400, 1000, 1800]);
});
