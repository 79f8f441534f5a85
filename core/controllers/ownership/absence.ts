/** Since when no Karpenter has run, in shadow mode. It is apart from the mode's item, which adoptions hold unchanged. */

import { MINUTE_MS } from '../../base/time.ts';
import type { Context } from '../../ports/context.ts';
import type { Tables, Write } from '../../ports/tables.ts';
import { encodeItem, readItem } from '../../store/items.ts';
import { clearTrouble, reportTrouble } from '../../store/troubles.ts';

const NO_AUTOSCALER = { reason: 'NoAutoscaler' };
export const NO_AUTOSCALER_LASTS_MS = 10 * MINUTE_MS;
const KEY = { pk: 'CLUSTER', sk: 'KARPENTER_ABSENT' };

/** Undefined if Karpenter was running when it was last looked for. */
export async function readAbsentSince(tables: Tables): Promise<number | undefined> {
  return (await readItem<{ since: number }>(tables, KEY))?.since;
}

export function absenceRemoval(): Write {
  return { table: 'state', kind: 'delete', key: KEY };
}

export async function noteAbsence({ tables, clock }: Context, isAbsent: boolean): Promise<void> {
  if (isAbsent === ((await readAbsentSince(tables)) !== undefined)) return;
  const item = encodeItem(KEY, { since: clock.now() });
  await tables.write([isAbsent ? { table: 'state', kind: 'put', item } : absenceRemoval()]);
}

export function reportNoAutoscaler(context: Context, fix: string): Promise<void> {
  const message = 'tenon is in shadow mode and Karpenter is not running, so nothing launches or removes nodes.';
  return reportTrouble(context, { ...NO_AUTOSCALER, message, fix }, NO_AUTOSCALER_LASTS_MS);
}

export function clearNoAutoscaler(context: Context): Promise<void> {
  return clearTrouble(context, NO_AUTOSCALER);
}
