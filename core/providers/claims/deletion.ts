/** The start of a claim's removal, which cannot be taken back, and its end. */

import { durationOrNever } from '../../base/time.ts';
import type { Cause, Claim } from '../../model/claim.ts';
import { failedLaunchOf } from '../../model/failed-launch.ts';
import type { Context } from '../../ports/context.ts';
import { WAKE_PROVISION } from '../../ports/wakes.ts';
import { deleteParts } from '../../store/claim-parts.ts';
import type { ClaimUpdate } from '../../store/claims.ts';
import { updateClaim, wakeClaim } from '../../store/claims.ts';
import { failedLaunchWrite } from '../../store/memory.ts';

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
export function deletionChange(
  claim: Claim,
  { reason, message, forced, immediate }: DeletionRequest,
  now: number,
): Omit<ClaimUpdate, 'claim'> | undefined {
  const { deletion } = claim;
  const graceEnd = now + durationOrNever(claim.spec.terminationGracePeriod);
  const byGrace = deletion ? deletion.deadline : Number.isFinite(graceEnd) ? graceEnd : undefined;
  const deadline = immediate ? Math.min(now, byGrace ?? now) : byGrace;
  const next = { reason, message, at: now, ...deletion, deadline, forced: deletion?.forced || forced || immediate };
  const isNews = !deletion || (next.forced && !deletion.forced) || deadline !== deletion.deadline;
  if (!isNews || deletion?.terminatingAt !== undefined) return undefined;
  const { instance, initializedAt } = claim;
  const hasFailed = !deletion && instance && initializedAt === undefined && MACHINE_FAULTS.includes(reason);
  const failure = hasFailed && failedLaunchOf(claim, instance, { reason, message, machineFault: true }, now);
  const alongside = failure ? [failedLaunchWrite(failure)] : [];
  return { set: { deletion: next }, audit: { event: 'Deleting', reason, message }, alongside };
}

/** Gives the claim if this call started or hastened its removal. */
export async function requestDeletion(
  context: Context,
  claimName: string,
  request: DeletionRequest,
  stillApplies: (claim: Claim) => boolean = () => true,
): Promise<Claim | undefined> {
  const claim = await updateClaim(context, claimName, (stored) =>
    stillApplies(stored) ? deletionChange(stored, request, context.clock.now()) : undefined,
  );
  if (claim) await context.queues.send([WAKE_PROVISION, wakeClaim(claimName)]);
  return claim;
}

/** The last change of all. Its record has the launch time, so that a node's whole cost can be read from it alone. */
export function removalChange(claim: Claim, { reason, message }: Cause): ClaimUpdate {
  const detail = claim.instance && { launchedAt: new Date(claim.instance.launchedAt).toISOString() };
  const alongside = deleteParts(claim.name, ['ORDER', 'REQUEST', 'STEERING']);
  return { claim, remove: true, audit: { event: 'Deleted', reason, message, detail }, alongside };
}
