/** Rolls a move back. It is marked first and removed last, so a crash in between leaves the rest to the next pass. */

import { TAINT } from '../../apis/kubernetes/names.ts';
import { failedBackoff } from '../../decide/disruption/backoff.ts';
import { methodOf } from '../../decide/disruption-methods/methods.ts';
import { whyNotInitialized } from '../../decide/lifecycle/initialization.ts';
import type { Backoff, Claim, ClaimChange } from '../../model/claim.ts';
import { claimStatusOf } from '../../model/cluster/claim-status.ts';
import type { Cancellation, Move } from '../../model/move.ts';
import type { Context } from '../../ports/context.ts';
import type { Write } from '../../ports/tables.ts';
import { requestDeletion } from '../../providers/claims/deletion.ts';
import { nodeEvent, recordEvents } from '../../providers/kube/events.ts';
import { editNode } from '../../providers/kube/node-edits.ts';
import { liveNode } from '../../providers/kube/reads.ts';
import { readClaims, saveClaims, wakeClaim } from '../../store/claims.ts';
import { advanceEpoch, readEpoch } from '../../store/epoch.ts';
import { moveRemoval, saveMove } from '../../store/moves.ts';
import { readLiveNodes, readMoveClaims, readNamed } from './move-claims.ts';
import { releaseSurges } from './surge.ts';

export async function cancelMove(context: Context, stored: Move, cancelled: Cancellation): Promise<undefined> {
  const { tables, kube, log } = context;
  const move = stored.cancelled ? stored : await saveMove(tables, stored, { cancelled });
  if (!move) return undefined;
  const moveClaims = await readMoveClaims(context, move);
  const targets = await readLiveNodes(context, moveClaims);
  for (const { node } of targets) await editNode(kube, node, { removeTaints: [TAINT.disrupted] });
  await dropUnstarted(context, move, cancelled);
  if (move.surge) await releaseSurges(context);

  const { reason, message } = cancelled;
  const backoff = await backoffFor(context, move, cancelled, moveClaims);
  const audit = { event: 'MoveCancelled', reason, message, detail: { move: move.id } } as const;
  const changes = moveClaims.map((claim) => ({
    claim,
    set: { move: undefined, setback: backoff ?? claim.setback },
    audit,
  }));
  if (!(await unmarkClaims(context, changes, [moveRemoval(move)]))) return undefined;
  log.info('cancelled move', { move: move.id, reason, cause: message });
  const reasons = ['DisruptionBlocked', ...(move.reason === 'Underutilized' ? ['ConsolidationRejected'] : [])];
  await recordEvents(
    context,
    targets.flatMap(({ node }) => reasons.map((told) => nodeEvent(node, told, message))),
  );
  return undefined;
}

/** Saves changes that take claims out of a move, and wakes those. Gives false if it lost a race. */
export async function unmarkClaims(
  context: Context,
  changes: readonly ClaimChange[],
  writes: readonly Write[] = [],
): Promise<boolean> {
  // The claims count against limits again, so a plan made without them must not commit.
  const { write } = advanceEpoch(await readEpoch(context.tables));
  if (!(await saveClaims(context, changes, [...writes, write]))) return false;
  await context.queues.send(changes.map(({ claim }) => wakeClaim(claim.name)));
  return true;
}

/** A replacement that is up may have pods by now, so it stays, to be judged like any other node. */
async function dropUnstarted(context: Context, move: Move, { message }: Cancellation): Promise<void> {
  const request = { reason: 'MoveCancelled', message: `Its move was called off. ${message}` };
  const isUnstarted = ({ initializedAt }: Claim): boolean => initializedAt === undefined;
  for (const claim of (await readNamed(context.tables, move.replacements)).filter(isUnstarted)) {
    // One that registers after the look at its Node may be in service a moment later.
    const isAsSeen = (stored: Claim): boolean => isUnstarted(stored) && stored.registeredAt === claim.registeredAt;
    if (!(await hasNodeInService(context, claim))) await requestDeletion(context, claim.name, request, isAsSeen);
  }
}

/** A claim can be behind its Node, after a crash or in a restored table. A usable Node may be labelled at any moment. */
async function hasNodeInService({ kube }: Context, claim: Claim): Promise<boolean> {
  const object = claim.nodeName === undefined ? await kube.get({ kind: 'NodeClaim', name: claim.name }) : undefined;
  const name = claim.nodeName ?? claimStatusOf(object).nodeName;
  const raw = name ? await kube.get({ kind: 'Node', name }) : undefined;
  const node = raw && liveNode(raw);
  return node !== undefined && !whyNotInitialized(claim, node);
}

/** A rollout's failures add up across its nodes. */
async function backoffFor(
  { tables, clock }: Context,
  move: Move,
  cause: Cancellation,
  moveClaims: readonly Claim[],
): Promise<Backoff | undefined> {
  if (!cause.fault) return undefined;
  const rollout = cause.fault === 'replacement' ? move.rollout : undefined;
  const related = rollout
    ? (await readClaims(tables)).filter(({ nodePool }) => nodePool === rollout.nodePool)
    : moveClaims;
  const earlier = related.flatMap(({ setback }) => setback ?? []).filter(({ target }) => target === rollout?.target);
  return failedBackoff(move, cause, earlier, clock.now(), methodOf(move.reason).backoff);
}
