/**
 * How many disruptions a pool's budgets allow over a stretch of time, from the same function that the controller uses.
 */

import { DISRUPTION_REASONS, type DisruptionReason } from '../../core/apis/manifests/disruption.ts';
import { isStatic, type NodePool } from '../../core/apis/manifests/node-pool.ts';
import { allowedDisruptions, nextBudgetChange, UNLIMITED } from '../../core/decide/disruption/budgets.ts';

/** Three times what a window in every hour of the week needs. Past it, the periods end early. */
export const MAX_CHANGES = 1000;

/** `off`: the pool never disrupts for that reason, whatever its budgets. */
export type Cap = number | 'unlimited' | 'off';

export interface Period {
  readonly from: number;
  readonly to: number;
  /** In the order of `DISRUPTION_REASONS`. */
  readonly caps: readonly Cap[];
}

export function periodsOf(pool: NodePool, total: number, start: number, end: number): Period[] {
  const periods: Period[] = [];
  let from = start;
  for (let changes = 0; from < end && changes < MAX_CHANGES; changes++) {
    const to = Math.min(end, nextBudgetChange(pool, from) ?? end);
    const caps = DISRUPTION_REASONS.map((reason) => capAt(pool, reason, total, from));
    const joined = String(periods.at(-1)?.caps) === String(caps) ? periods.pop() : undefined;
    periods.push({ from: joined?.from ?? from, to, caps });
    from = to;
  }
  return periods;
}

function capAt(pool: NodePool, reason: DisruptionReason, total: number, now: number): Cap {
  if (isOff(pool, reason)) return 'off';
  const { cap } = allowedDisruptions({ pool, reason, total, consuming: 0, now });
  return cap === UNLIMITED ? 'unlimited' : cap;
}

function isOff(pool: NodePool, reason: DisruptionReason): boolean {
  const { disruption } = pool.spec;
  if (reason === 'Drifted') return false;
  if (isStatic(pool) || disruption.consolidateAfter === 'Never') return true;
  return reason === 'Underutilized' && disruption.consolidationPolicy === 'WhenEmpty';
}
