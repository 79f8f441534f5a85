/**
 * A cluster must never be left with no autoscaler. A tenon that yielded to Karpenter takes over again once that is gone.
 * A new or released one waits for `tenon adopt`, and reports a trouble meanwhile.
 */

import { countOf } from '../../base/count.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { Facts } from '../../model/facts.ts';
import { hasYielded, type Ownership } from '../../model/ownership.ts';
import type { Pool } from '../../model/plan.ts';
import type { Context } from '../../ports/context.ts';
import { ownershipWrite, readAbsentSince, readOwnership } from '../../store/ownership.ts';
import { clearTrouble, reportTrouble } from '../../store/troubles.ts';
import { planAdoption } from './adoption-plan.ts';
import { findRunningKarpenter } from './karpenter.ts';
import { changeMode, clearNoAutoscaler, reportNoAutoscaler } from './ownership.ts';
import { takeSteps, wakeAfterAdoption } from './take-over.ts';

/** Time for Karpenter's pod to restart or move. */
const GRACE_MS = MINUTE_MS;
/** About half a minute's work. The rest is adopted by later sweeps, while tenon is active. */
const MAX_STEPS_PER_SWEEP = 240;
const TROUBLE_LASTS_MS = 10 * MINUTE_MS;
const INCOMPLETE = { reason: 'AdoptionIncomplete' };

/** For each sweep, after `noteOwnership`. */
export async function ensureAutoscaler(context: Context, facts: Facts, pools: readonly Pool[]): Promise<void> {
  const ownership = await readOwnership(context.tables);
  if (ownership?.mode !== facts.mode) return;
  if (ownership.mode === 'active') return ownership.adopting ? resume(context, ownership, facts, pools) : undefined;

  const absentSince = await readAbsentSince(context);
  if (absentSince === undefined) return clearNoAutoscaler(context);
  if (facts.now < absentSince + GRACE_MS) return;
  if (!hasYielded(ownership)) return reportNoAutoscaler(context, 'run `tenon adopt`, or start Karpenter');
  try {
    await resume(context, ownership, facts, pools);
  } catch (error) {
    await reportNoAutoscaler(context, "see the sweep's log for why tenon cannot take over, or run `tenon adopt`");
    throw error;
  }
}

/** Unlike `tenon adopt`, it becomes active whatever is left over: nobody is there to try again, and pods are waiting. */
async function resume(context: Context, ownership: Ownership, facts: Facts, pools: readonly Pool[]): Promise<void> {
  if (await findRunningKarpenter(context)) return;
  const steps = (await planAdoption(context, facts, pools, { hasOwnClaims: true })).filter(
    ({ kind }) => kind !== 'leave',
  );
  const taken = steps.filter(({ kind }) => kind !== 'wait').slice(0, MAX_STEPS_PER_SWEEP);
  const failures = await takeSteps(context, ownership, taken);
  const adopting = failures.length > 0 || taken.length < steps.length;
  if (ownership.mode === 'shadow') {
    const change = { mode: 'active', cause: 'Karpenter is no longer running.', adopting } as const;
    if ((await findRunningKarpenter(context)) || !(await changeMode(context, ownership, change))) return;
  } else if (!adopting) {
    await context.tables.write([ownershipWrite({ ...ownership, adopting })]);
  }
  await wakeAfterAdoption(context, taken);
  if (failures.length === 0) return clearTrouble(context, INCOMPLETE);
  const message = `${countOf(failures.length, 'node')} that Karpenter left could not be adopted. ${failures[0]}`;
  await reportTrouble(context, { ...INCOMPLETE, message, fix: 'mend that; each sweep tries again' }, TROUBLE_LASTS_MS);
}
