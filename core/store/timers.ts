/** Whatever waits has a stored due time. A delayed message makes it precise, and the sweep fires it if none comes. */

import { SECOND_MS } from '../base/time.ts';
import { MAX_DELAY_MS } from '../ports/runtime.ts';

/** A message may come this early by the receiver's clock, and is then taken to be the one that was awaited. */
const EARLY_MS = SECOND_MS;
/** The sweep leaves a timer alone for this long, as its own message is probably being handled. */
const OVERDUE_MS = 10 * SECOND_MS;

/** Whether the message for a stored due time is still to come, no later than is now wanted. */
export function isCovered(dueAt: number | undefined, wantedAt: number, now: number): boolean {
  return dueAt !== undefined && dueAt > now + EARLY_MS && dueAt <= wantedAt;
}

/** Undefined if SQS cannot wait that long. */
export function delayUntil(dueAt: number, now: number): number | undefined {
  return dueAt - now <= MAX_DELAY_MS ? Math.max(0, dueAt - now) : undefined;
}

export function isOverdue(dueAt: number | undefined, now: number): boolean {
  return dueAt !== undefined && dueAt + OVERDUE_MS <= now;
}

/** When to look again at something awaited since `since`: soon at first, then less often. */
export function nextPoll(since: number, now: number, shortestMs: number, longestMs: number): number {
  return now + Math.min(longestMs, Math.max(shortestMs, Math.round((now - since) / 4)));
}
