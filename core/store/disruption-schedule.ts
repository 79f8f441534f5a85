/** When `disrupt` must next run, and when it last searched for consolidation. */

import { MINUTE_MS } from '../base/time.ts';
import { IDLE_MS, type SearchRecord } from '../model/facts.ts';
import type { Context } from '../ports/context.ts';
import type { Tables } from '../ports/tables.ts';
import { WAKE_DISRUPT } from '../ports/wakes.ts';
import { encodeItem, readItem } from './items.ts';
import { isCovered, isOverdue } from './timers.ts';

const TIMER = { pk: 'DISRUPT', sk: 'TIMER' };
const SEARCH = { pk: 'DISRUPT', sk: 'SEARCH' };

interface Timer {
  readonly dueAt: number;
  /** Whether a delayed message was sent for it. */
  readonly sent: boolean;
}

export async function isDisruptionDue({ tables, clock }: Context): Promise<boolean> {
  const timer = await readItem<Timer>(tables, TIMER);
  return !timer || isOverdue(timer.dueAt, clock.now());
}

/** Of two handlers at once, the later write may hide the earlier time. Its message still comes, or an idle pass does. */
export async function scheduleNextPass({ tables, queues, clock }: Context, wantedAt: number): Promise<void> {
  const stored = await readItem<Timer>(tables, TIMER);
  const now = clock.now();
  // An idle pass may come a tick late, and must still leave time to send the message.
  const sent = wantedAt <= now + IDLE_MS + 2 * MINUTE_MS;
  if (stored?.sent && isCovered(stored.dueAt, wantedAt, now)) return;
  const dueAt = sent ? Math.max(now, wantedAt) : now + IDLE_MS;
  await tables.write([{ table: 'state', kind: 'put', item: encodeItem(TIMER, { dueAt, sent }) }]);
  if (sent) await queues.send([{ ...WAKE_DISRUPT, delayMs: dueAt - now }]);
}

export async function readSearchRecord(tables: Tables): Promise<SearchRecord> {
  return (await readItem<SearchRecord>(tables, SEARCH)) ?? { revision: 0, at: 0, cursor: 0 };
}

/** Gives the record as it now is, or undefined if another handler wrote first. */
export async function saveSearchRecord(tables: Tables, record: SearchRecord): Promise<SearchRecord | undefined> {
  const next = { ...record, revision: record.revision + 1 };
  const item = encodeItem(SEARCH, next);
  const result = await tables.write([{ table: 'state', kind: 'put', item, ifRevision: record.revision }]);
  return result === 'written' ? next : undefined;
}
