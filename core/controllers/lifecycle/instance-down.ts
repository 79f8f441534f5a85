/** An instance that stops or terminates by itself. If its Node had not registered yet, that is a failed launch. */

import { SECOND_MS } from '../../base/time.ts';
import { SHORTAGE_MS } from '../../decide/launch/reply.ts';
import type { Cause, Claim, ClaimInstance } from '../../model/claim.ts';
import type { Instance, StateReason } from '../../model/ec2.ts';
import type { Context } from '../../ports/context.ts';
import { recordEvents } from '../../providers/kube/events.ts';
import { updateClaim, wakeClaim } from '../../store/claims.ts';
import { rememberInterruption, rememberShortages } from '../../store/memory.ts';
import { type Outcome, startDeletion, timeOut, waitUntil } from './step.ts';

/** EC2's listing may lag its notice. After this long the claim goes without the reason. */
const LONGEST_WAIT_MS = 30 * SECOND_MS;
const POLL_MS = 5 * SECOND_MS;
/** State reasons that could meet any healthy instance, and so say nothing against its pool, each with its notice's reason. */
const INTERRUPTIONS: ReadonlyMap<string | undefined, string> = new Map([
  ['Server.SpotInstanceTermination', 'SpotInterrupted'],
  ['Server.SpotInstanceShutdown', 'SpotInterrupted'],
  ['Server.ScheduledStop', 'ScheduledStop'],
]);

/** True if the claim had no Node yet. `lifecycle` then asks EC2 why the instance went down, and deletes the claim. */
export async function noteEarlyDeath(context: Context, claimName: string): Promise<boolean> {
  const noted = await updateClaim(context, claimName, ({ registeredAt, deletion, downAt = context.clock.now() }) =>
    registeredAt === undefined && !deletion ? { set: { downAt } } : undefined,
  );
  if (noted) await context.queues.send([wakeClaim(claimName)]);
  return noted !== undefined;
}

export async function deleteAfterEarlyDeath(
  context: Context,
  claim: Claim,
  instance: ClaimInstance,
  downAt: number,
): Promise<Outcome> {
  const listed = await context.fleet.describeInstance(instance.id).catch(() => undefined);
  const now = context.clock.now();
  if (!isDown(listed) && now < downAt + LONGEST_WAIT_MS) return waitUntil(now + POLL_MS);

  const code = listed?.stateReason?.code;
  const interruption = INTERRUPTIONS.get(code);
  const { id, instanceType, zone } = instance;
  const message = `Instance ${id} (${instanceType} in ${zone}) went down before its node registered: ${describe(listed?.stateReason)}.`;
  const cause: Cause = { reason: interruption ?? 'InstanceFailed', message };
  if (interruption === 'SpotInterrupted' || code === 'Server.InsufficientInstanceCapacity')
    await avoidSource(context, instance, code ?? cause.reason);
  const outcome = await (interruption ? startDeletion(context, claim, cause) : timeOut(context, claim, cause, cause));
  if (outcome.kind === 'advanced')
    await recordEvents(context, [{ about: { kind: 'NodeClaim', name: claim.name }, type: 'Warning', ...cause }]);
  return outcome;
}

/** Keeps the next launches away from the offering that EC2 is taking this instance back from. */
export async function avoidSource(context: Context, instance: ClaimInstance, cause: string): Promise<void> {
  const { instanceType, zone, capacityType, reservationId } = instance;
  const source = reservationId ? { reservationId } : { capacityType, instanceType, zone };
  await rememberShortages(context, [{ ...source, cause, until: context.clock.now() + SHORTAGE_MS }]);
  if (capacityType === 'spot') await rememberInterruption(context, instance);
}

function isDown(instance: Instance | undefined): boolean {
  return instance !== undefined && instance.state !== 'pending' && instance.state !== 'running';
}

/** EC2's message usually starts with the code. */
function describe(reason: StateReason | undefined): string {
  if (!reason) return 'EC2 gave no reason';
  const { code, message } = reason;
  return (message.startsWith(code) ? message : `${code}: ${message}`).replace(/[.:\s]+$/, '');
}
