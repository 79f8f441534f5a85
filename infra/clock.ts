import { setTimeout } from 'node:timers/promises';
import type { Clock } from '../core/ports/runtime.ts';

export const systemClock: Clock = {
  now: () => Date.now(),
  async sleep(ms, signal) {
    try {
      await setTimeout(Math.max(0, ms), undefined, { signal });
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  },
};
