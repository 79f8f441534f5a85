/** The `interruption` controller: starts an instance's replacement and its drain together. */

import type { AwsNotice } from '../../../events/notices.ts';
import { type Signal, signalsOf } from '../../decide/lifecycle/signals.ts';
import type { Cause, Claim, ClaimInstance } from '../../model/claim.ts';
import type { Context } from '../../ports/context.ts';
import { WAKE_DISRUPT } from '../../ports/wakes.ts';
import { requestDeletion } from '../../providers/claims/deletion.ts';
import { type KubeEvent, recordEvents } from '../../providers/kube/events.ts';
import { claimNameOfInstance, readClaim, updateClaim, wakeClaim } from '../../store/claims.ts';
import { rememberInterruption } from '../../store/memory.ts';
import { isActive } from '../../store/ownership.ts';
import { avoidSource, noteEarlyDeath } from '../lifecycle/instance-down.ts';

export async function handleNotice(context: Context, notice: AwsNotice): Promise<void> {
  const { tables } = context;
  for (const signal of signalsOf(notice)) {
    // The rules match every instance in the account. Only those of a stored claim are tenon's business.
    const name = await claimNameOfInstance(tables, signal.instanceId);
    const claim = name === undefined ? undefined : await readClaim(tables, name);
    if (claim?.instance && (await isActive(tables))) await actOnSignal(context, claim, claim.instance, signal);
  }
}

async function actOnSignal(context: Context, claim: Claim, instance: ClaimInstance, signal: Signal): Promise<void> {
  const { action, reason, message } = signal;
  if (action === 'rebalance') return noteRebalance(context, claim, instance, signal);
  if (action === 'end' && (await noteEarlyDeath(context, claim.name))) return;
  // First, so that the replacement is not launched from the same place.
  if (action === 'reclaim') await avoidSource(context, instance, reason);
  if (!(await requestDeletion(context, claim.name, { reason, message, forced: action !== 'retire' }))) {
    return context.queues.send([wakeClaim(claim.name)]);
  }
  context.log.info('initiating delete from interruption message', { NodeClaim: claim.name, reason });
  const terminating = { reason: 'TerminatingOnInterruption', message: 'Interruption triggered termination' };
  await recordEvents(context, [...warnings(claim, signal), ...warnings(claim, terminating)]);
}

/** Whether anything comes of it is for `disrupt` to say, by the pool's annotation and budgets. */
async function noteRebalance(
  context: Context,
  claim: Claim,
  instance: ClaimInstance,
  { reason, message }: Cause,
): Promise<void> {
  await rememberInterruption(context, instance);
  const audit = { event: 'RebalanceRecommended', reason, message } as const;
  const noted = await updateClaim(context, claim.name, ({ rebalanceAt, deletion }) =>
    rebalanceAt === undefined && !deletion ? { set: { rebalanceAt: context.clock.now() }, audit } : undefined,
  );
  if (!noted) return;
  await context.queues.send([WAKE_DISRUPT]);
  await recordEvents(context, warnings(claim, { reason, message }));
}

function warnings({ name, nodeName }: Claim, { reason, message }: Cause): KubeEvent[] {
  const subjects = [
    { kind: 'NodeClaim', name } as const,
    ...(nodeName ? [{ kind: 'Node', name: nodeName } as const] : []),
  ];
  return subjects.map((about) => ({ about, type: 'Warning', reason, message }));
}
