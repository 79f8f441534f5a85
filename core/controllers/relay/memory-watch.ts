/** A relay that runs out of memory ends all scaling, so it says so while there is still time to give it more. */

import { describeError } from '../../base/errors.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { Context } from '../../ports/context.ts';
import { reportTrouble } from '../../store/troubles.ts';

export const MEMORY_ALARM_PERCENT = 80;
/** It is left to lapse. A relay that has just started is small, even if the last one died for lack of memory. */
const TROUBLE_MS = 10 * MINUTE_MS;
/** Lambda's limit. */
export const LARGEST_RELAY_MB = 10_240;

export interface MemoryUse {
  /** The most that the process has had resident, which is what Lambda holds to the limit. */
  readonly peakMb: number;
  readonly limitMb: number;
}

/** Reports each minute until the signal aborts. Never throws. */
export async function watchMemory(context: Context, read: () => MemoryUse, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await report(context, read).catch((error: unknown) =>
      context.log.warn('failed reporting memory', { error: describeError(error) }),
    );
    await context.clock.sleep(MINUTE_MS, signal);
  }
}

async function report(context: Context, read: () => MemoryUse): Promise<void> {
  const { peakMb, limitMb } = read();
  const percent = (100 * peakMb) / limitMb;
  context.metrics.emit({ relay_memory_utilization_percent: percent });
  if (percent <= MEMORY_ALARM_PERCENT) return;
  const trouble = {
    reason: 'RelayMemoryLow',
    message: `the relay has used over ${MEMORY_ALARM_PERCENT}% of its ${limitMb} MB, and all scaling stops if it runs out`,
    fix: `run tenon stack deploy with --param relayMemoryMb=${Math.min(2 * limitMb, LARGEST_RELAY_MB)}`,
  };
  await reportTrouble(context, trouble, TROUBLE_MS);
}
