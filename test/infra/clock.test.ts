import { expect, test } from 'vitest';
import { systemClock } from '../../infra/clock.ts';

test('an aborted sleep ends without an error', async () => {
  const controller = new AbortController();
  const sleeping = systemClock.sleep(3_600_000, controller.signal);
  controller.abort();
  await expect(sleeping).resolves.toBeUndefined();
});
