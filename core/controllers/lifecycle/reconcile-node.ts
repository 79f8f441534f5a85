/** A registered claim: initializes it, ends its steering, and notices its Node's deletion and its own expiry. */

import { ANNOTATION, LABEL, TAINT } from '../../apis/kubernetes/names.ts';
import { formatDuration, MINUTE_MS, parseDuration, SECOND_MS } from '../../base/time.ts';
import { whyNotInitialized } from '../../decide/lifecycle/initialization.ts';
import { type Cause, type Claim, type ClaimInstance, expiryTime } from '../../model/claim.ts';
import type { LiveNode } from '../../model/cluster/model.ts';
import { isMovable } from '../../model/cluster/pods.ts';
import type { Context } from '../../ports/context.ts';
import { WAKE_DISRUPT, WAKE_PROVISION } from '../../ports/wakes.ts';
import { recordEvents } from '../../providers/kube/events.ts';
import { editNode } from '../../providers/kube/node-edits.ts';
import { podsOnNode, readNode } from '../../providers/kube/reads.ts';
import { deleteParts } from '../../store/claim-parts.ts';
import { isZoneShifted } from '../../store/memory.ts';
import { nextPoll } from '../../store/timers.ts';
import { registrationEdit } from './register.ts';
import { advanceSteering, steeringEnd } from './steering.ts';
import { advance, type Outcome, startDeletion, waitUntil } from './step.ts';

/** The relay wakes a starting node's claim at each change. These polls are for when that message is lost. */
const STARTING_POLL_MS = 30 * SECOND_MS;
const LONGEST_POLL_MS = 5 * MINUTE_MS;
const STEERING_POLL_MS = 3 * SECOND_MS;

export async function reconcileNode(
  context: Context,
  claim: Claim,
  instance: ClaimInstance,
  nodeName: string,
): Promise<Outcome> {
  const { kube, clock } = context;
  const found = await readNode(kube, nodeName, instance.id);
  // A kubelet that registers its Node a second time starts it from nothing.
  const node = found && (await editNode(kube, found, (now) => registrationEdit(claim, now)));
  if (!node || node.deletedAt !== undefined) {
    return startDeletion(context, claim, { reason: 'NodeDeleted', message: `Node ${nodeName} was deleted.` });
  }
  const expiresAt = await forcedExpiry(context, claim);
  if (clock.now() >= expiresAt) {
    const message = `The node is older than its expireAfter of ${claim.spec.expireAfter}.`;
    return startDeletion(context, claim, { reason: 'Expired', message });
  }

  const obstacle = claim.initializedAt === undefined ? whyNotInitialized(claim, node) : undefined;
  if (!obstacle) await editNode(kube, node, { labels: { [LABEL.initialized]: 'true' } });
  if (!obstacle && claim.initializedAt === undefined) return initialize(context, claim);
  const waits = [expiresAt];
  if (obstacle) {
    const { registeredAt = 0 } = claim;
    const deadline = registeredAt + context.settings.initializationTimeout;
    const outcome = clock.now() >= deadline ? await giveUp(context, claim, node, obstacle) : undefined;
    if (outcome) return outcome;
    waits.push(nextPoll(registeredAt, clock.now(), STARTING_POLL_MS, LONGEST_POLL_MS));
    if (clock.now() < deadline) waits.push(deadline);
  }
  if (claim.reserved) {
    const endsAt = steeringEnd(claim);
    if (clock.now() >= endsAt || (await advanceSteering(context, claim, node)))
      return endSteering(context, claim, node);
    waits.push(endsAt, clock.now() + STEERING_POLL_MS);
  } else {
    await editNode(kube, node, { removeTaints: [TAINT.steering] });
  }
  return waitUntil(Math.min(...waits), obstacle);
}

/**
 * Pods may run on a node that never initializes, as when they tolerate its startup taint. Evicting them would be
 * outside any budget, so such a node only stops counting as room, and goes once they have left.
 */
async function giveUp(context: Context, claim: Claim, node: LiveNode, obstacle: Cause): Promise<Outcome | undefined> {
  const { kube, clock, settings, queues } = context;
  const isKept =
    node.annotations[ANNOTATION.doNotDisrupt] === 'true' || (await podsOnNode(kube, node.name)).some(isMovable);
  if (!isKept) {
    const message = `Node ${node.name} was not initialized within ${formatDuration(settings.initializationTimeout)}: ${obstacle.message}.`;
    const cause = { reason: 'InitializationTimeout', message };
    const outcome = await startDeletion(context, claim, cause);
    if (outcome.kind === 'advanced')
      await recordEvents(context, [{ about: { kind: 'NodeClaim', name: claim.name }, type: 'Warning', ...cause }]);
    return outcome;
  }
  if (claim.stalledAt !== undefined) return undefined;
  const outcome = await advance(context, { claim, set: { stalledAt: clock.now() } });
  await queues.send([WAKE_PROVISION]);
  return outcome;
}

async function initialize(context: Context, claim: Claim): Promise<Outcome> {
  const now = context.clock.now();
  const message = `The node was usable ${formatDuration(now - claim.createdAt)} after it was planned.`;
  const outcome = await advance(context, {
    claim,
    set: { initializedAt: now, stalledAt: undefined, openedAt: claim.reserved ? undefined : now, waiting: undefined },
    audit: { event: 'Initialized', reason: 'Initialized', message },
  });
  if (outcome.kind !== 'advanced') return outcome;
  context.log.info('initialized nodeclaim', { NodeClaim: claim.name, Node: claim.nodeName });
  if (claim.replaces.length > 0) await context.queues.send([WAKE_DISRUPT]);
  return outcome;
}

async function endSteering(context: Context, claim: Claim, node: LiveNode): Promise<Outcome> {
  await editNode(context.kube, node, { removeTaints: [TAINT.steering] });
  const openedAt = claim.initializedAt === undefined ? undefined : context.clock.now();
  return advance(context, {
    claim,
    set: { reserved: false, openedAt },
    alongside: deleteParts(claim.name, ['STEERING']),
  });
}

/**
 * A pool may give `disrupt` some time to replace an expired node first, within its budgets. A zonal shift puts expiry
 * off, as a pod with a volume in that zone could get no other node.
 */
async function forcedExpiry(context: Context, claim: Claim): Promise<number> {
  const { kube, clock } = context;
  const expiresAt = expiryTime(claim);
  if (clock.now() < expiresAt) return expiresAt;
  if (await isZoneShifted(context, claim.instance?.zone)) return clock.now() + LONGEST_POLL_MS;
  const pool = await kube.get({ kind: 'NodePool', name: claim.nodePool });
  return expiresAt + Math.max(0, parseDuration(pool?.metadata.annotations?.[ANNOTATION.gracefulExpiry] ?? '') ?? 0);
}
