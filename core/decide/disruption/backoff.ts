/** How long a move that failed or was undone is not tried again. */

import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../base/time.ts';
import type { Backoff, Claim } from '../../model/claim.ts';
import type { Cancellation, Move } from '../../model/move.ts';

export interface BackoffPolicy {
  readonly firstMs: number;
  readonly factor: number;
  readonly longestMs: number;
}

/** A failed move was rolled back before it evicted anything. An undone one evicted pods that then needed a new node. */
export const FAILED_MOVE_BACKOFF: BackoffPolicy = { firstMs: 2 * MINUTE_MS, factor: 3, longestMs: 6 * HOUR_MS };
const UNDONE: BackoffPolicy = { firstMs: 2 * HOUR_MS, factor: 4, longestMs: 7 * DAY_MS };
/** The next search would otherwise drain another node into the one that had to be launched. */
const UNDONE_IN_POOL: BackoffPolicy = { firstMs: 15 * MINUTE_MS, factor: 4, longestMs: 8 * HOUR_MS };
const FORGOTTEN_AFTER_MS = DAY_MS;

/** The wait grows with the failures in `earlier`, the back-offs of the same nodes or rollout. */
export function failedBackoff(
  move: Move,
  cause: Cancellation,
  earlier: readonly Backoff[],
  now: number,
  policy: BackoffPolicy,
): Backoff {
  const recent = earlier.filter(({ reason, until }) => reason === move.reason && now - until < FORGOTTEN_AFTER_MS);
  const failures = 1 + Math.max(0, ...recent.map((backoff) => backoff.failures));
  const until = now + waitAfter(failures, policy);
  const target = cause.fault === 'replacement' ? move.rollout?.target : undefined;
  return { reason: move.reason, message: cause.message, at: now, until, failures, undoings: move.undoings, target };
}

export function undoneBackoff(move: Move, message: string, now: number): Backoff {
  const undoings = move.undoings + 1;
  return { reason: move.reason, message, at: now, until: now + waitAfter(undoings, UNDONE), failures: 0, undoings };
}

/** The pool's latest undone move, if that was within a day, with the time until which the whole pool is not consolidated. */
export function poolBackoff(claims: readonly Claim[], pool: string, now: number): Backoff | undefined {
  const [latest] = claims
    .flatMap(({ nodePool, setback }) => (nodePool === pool && setback?.failures === 0 ? [setback] : []))
    .filter(({ at }) => now - at < FORGOTTEN_AFTER_MS)
    .sort((a, b) => b.at - a.at);
  return latest && { ...latest, until: latest.at + waitAfter(latest.undoings, UNDONE_IN_POOL) };
}

function waitAfter(count: number, { firstMs, factor, longestMs }: BackoffPolicy): number {
  return Math.min(longestMs, firstMs * factor ** (count - 1));
}
