/** What a request to delete a claim changes: its deadline, and whether its launch counts as failed. */

import { durationOrNever } from '../../base/time.ts';
import type { Cause, Claim, Deletion } from '../../model/claim.ts';
import { type FailedLaunch, failedLaunchOf } from '../../model/failed-launch.ts';

/** A machine that is deleted for one of these before it is initialized was a failed launch. */
const MACHINE_FAULTS: readonly string[] = [
  'InstanceFailed',
  'InstanceStopping',
  'InstanceTerminating',
  'InstanceUnhealthy',
  'RegistrationTimeout',
  'InitializationTimeout',
  'NodeDeleted',
  'Unhealthy',
  'Expired',
];

export interface DeletionRequest extends Cause {
  /** The machine is going whatever tenon does. */
  readonly forced?: boolean;
  /** The machine is broken, so the drain waits for nothing. */
  readonly immediate?: boolean;
}

/** Undefined if it is already being deleted, no less urgently. */
export function decideDeletion(
  claim: Claim,
  { reason, message, forced, immediate }: DeletionRequest,
  now: number,
): { readonly deletion: Deletion; readonly failure?: FailedLaunch } | undefined {
  const { deletion } = claim;
  const graceEnd = now + durationOrNever(claim.spec.terminationGracePeriod);
  const byGrace = deletion ? deletion.deadline : Number.isFinite(graceEnd) ? graceEnd : undefined;
  const deadline = immediate ? Math.min(now, byGrace ?? now) : byGrace;
  const next = { reason, message, at: now, ...deletion, deadline, forced: deletion?.forced || forced || immediate };
  const isNews = !deletion || (next.forced && !deletion.forced) || deadline !== deletion.deadline;
  if (!isNews || deletion?.terminatingAt !== undefined) return undefined;
  const { instance, initializedAt } = claim;
  const hasFailed = !deletion && instance && initializedAt === undefined && MACHINE_FAULTS.includes(reason);
  if (!hasFailed) return { deletion: next };
  return { deletion: next, failure: failedLaunchOf(claim, instance, { reason, message, machineFault: true }, now) };
}
