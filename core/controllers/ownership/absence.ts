/** Since when no Karpenter has run, in shadow mode. It is apart from the mode's item, which adoptions hold unchanged. */

import { MINUTE_MS } from '../../base/time.ts';
import type { Context } from '../../ports/context.ts';
import { clearTrouble, reportTrouble } from '../../store/troubles.ts';

const NO_AUTOSCALER = { reason: 'NoAutoscaler' };
export const NO_AUTOSCALER_LASTS_MS = 10 * MINUTE_MS;

export function reportNoAutoscaler(context: Context, fix: string): Promise<void> {
  const message = 'tenon is in shadow mode and Karpenter is not running, so nothing launches or removes nodes.';
  return reportTrouble(context, { ...NO_AUTOSCALER, message, fix }, NO_AUTOSCALER_LASTS_MS);
}

export function clearNoAutoscaler(context: Context): Promise<void> {
  return clearTrouble(context, NO_AUTOSCALER);
}
