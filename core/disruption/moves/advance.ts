/**
 * Takes a stored move one step: wait for its replacements, taint, let bindings land, look again, delete the claims.
 * Any step may be repeated, or run by two handlers at once. The move's revision settles whose step counts.
 */

import type { Pod } from '../../cluster/model.ts';
import type { Context } from '../../context.ts';
import { formatDuration, MINUTE_MS, SECOND_MS } from '../../kubernetes/duration.ts';
import { TAINT } from '../../kubernetes/names.ts';
import { hasTaint } from '../../kubernetes/taints.ts';
import { deletionChange } from '../../lifecycle/deletion.ts';
import { recordEvents } from '../../live/events.ts';
import { editNode } from '../../live/node-edits.ts';
import { WAKE_PROVISION } from '../../provisioning/wakes.ts';
import { saveClaims, wakeClaim } from '../../state/claims.ts';
import { nodeEvent } from '../events.ts';
import { pauseOf } from '../pause.ts';
import type { Survey } from '../survey.ts';
import { evictedGroups } from './aftermath.ts';
import { cancelMove } from './cancel.ts';
import { lookAgain } from './look-again.ts';
import { type Cancellation, isUnderWay, type Move, moveWrite, saveMove } from './move.ts';
import {
  earlierCancellation,
  type Party,
  readLiveNodes,
  readParties,
  replacementState,
  type Target,
} from './parties.ts';
import { awaitTwins, releaseSurges, startSurges } from './surge.ts';

/** Longer than a launch and a registration may take together, so that their own timeouts name the cause first. */
const MOVE_TIMEOUT_MS = 30 * MINUTE_MS;
/** kube-scheduler may have chosen the node just before the taint, and bind the pod just after. */
const LANDING_MS = 5 * SECOND_MS;
/** `lifecycle` and the relay report what a move waits for. This is in case their messages are lost. */
const REPLACEMENT_POLL_MS = MINUTE_MS;
const TWIN_POLL_MS = 5 * SECOND_MS;
/** How long a tainted node waits for other moves' pods to settle, and how often it looks meanwhile. */
const PATIENCE_MS = 3 * MINUTE_MS;
const PATIENCE_POLL_MS = 10 * SECOND_MS;

/** When the move is next to be looked at. Undefined if it has ended, or another handler has taken it further. */
export async function advanceMove(
  context: Context,
  move: Move,
  survey: Survey | undefined,
): Promise<number | undefined> {
  const now = context.clock.now();
  const party = await readParties(context, move);
  const replacements = await replacementState(context, move, survey);
  const cancellation =
    move.cancelled ??
    reasonToStop(move, party, survey) ??
    replacements.failure ??
    timeout(move, replacements.awaited, now);
  if (cancellation) return cancelMove(context, move, cancellation);
  if (party.length === 0) return commit(context, move, []);
  if (!survey || replacements.awaited) {
    if (survey && hasSiblings(move, survey)) await addTaints(context, await readLiveNodes(context, party));
    return now + REPLACEMENT_POLL_MS;
  }

  const targets = await readLiveNodes(context, party);
  if (targets.length < party.length) {
    return cancelMove(context, move, { reason: 'NodeGone', message: 'One of its nodes has gone.', fault: 'nodes' });
  }
  if (move.taintedAt === undefined || !targets.every(({ node }) => hasTaint(node.taints, TAINT.disrupted))) {
    return taint(context, move, targets);
  }
  return now < move.taintedAt + LANDING_MS ? move.taintedAt + LANDING_MS : confirm(context, move, targets, survey);
}

function reasonToStop(move: Move, party: Party, survey: Survey | undefined): Cancellation | undefined {
  // Something else is removing all of its nodes, so its replacements are needed all the more.
  if (party.length === 0 || !survey) return undefined;
  if (survey.facts.mode === 'shadow') return { reason: 'Shadow', message: 'tenon is in shadow mode.' };
  if (move.reason === 'Drifted' && !party.some(({ drift }) => drift)) {
    return { reason: 'NoLongerDrifted', message: 'The node matches its pool and class again.' };
  }
  return pauseOf(survey);
}

function timeout({ startedAt }: Move, awaited: string | undefined, now: number): Cancellation | undefined {
  if (now < startedAt + MOVE_TIMEOUT_MS) return undefined;
  const message = `The move took longer than ${formatDuration(MOVE_TIMEOUT_MS)}. ${awaited ?? ''}`.trim();
  return { reason: 'TimedOut', message, fault: awaited ? 'replacement' : 'nodes' };
}

/** The moves of one search count on none of their nodes taking pods, so they cannot wait for their replacements to taint. */
function hasSiblings({ id, reason }: Move, { facts }: Survey): boolean {
  const isSibling = (other: Move) => other.id !== id && other.reason === reason && isUnderWay(other, facts);
  return reason === 'Underutilized' && facts.moves.some(isSibling);
}

async function addTaints({ kube }: Context, targets: readonly Target[]): Promise<void> {
  for (const { node } of targets) await editNode(kube, node, { addTaints: [TAINT.disrupted] });
}

async function taint(context: Context, move: Move, targets: readonly Target[]): Promise<number | undefined> {
  await addTaints(context, targets);
  const taintedAt = context.clock.now();
  return (await saveMove(context.tables, move, { taintedAt })) && taintedAt + LANDING_MS;
}

async function confirm(
  context: Context,
  move: Move,
  targets: readonly Target[],
  survey: Survey,
): Promise<number | undefined> {
  const forgotten = await earlierCancellation(context.tables, move);
  if (forgotten) return cancelMove(context, move, forgotten);
  const twins = await awaitTwins(context, move);
  if (twins === 'starting') return context.clock.now() + TWIN_POLL_MS;
  if (twins !== 'ready') return cancelMove(context, move, twins);

  const look = await lookAgain(context, move, targets, survey);
  if (look.refusal && mayPass(look.refusal, move, survey)) return context.clock.now() + PATIENCE_POLL_MS;
  if (look.refusal) return cancelMove(context, move, look.refusal);
  if (!move.surge && look.surges.length > 0) {
    return (await startSurges(context, move, look.surges)) && context.clock.now() + TWIN_POLL_MS;
  }
  return commit(context, move, targets, evictedGroups(look.pods), look.held);
}

/** Another move's drain uses up a PDB for a moment, and its pods are in two places at once. Both soon end. */
function mayPass({ reason }: Cancellation, { id, taintedAt = 0 }: Move, { facts, now }: Survey): boolean {
  const isPassing = ['PodDisruptionBudget', 'PodsHaveNoPlace', 'SchedulerWouldStrand'].includes(reason);
  // One that the survey shows as only tainted may have been committed earlier in this pass.
  const isDraining = (other: Move) => other.id !== id && other.taintedAt !== undefined && isUnderWay(other, facts);
  return isPassing && now < taintedAt + PATIENCE_MS && facts.moves.some(isDraining);
}

async function commit(
  context: Context,
  move: Move,
  targets: readonly Target[],
  evicted?: Move['evicted'],
  held: readonly Pod[] = [],
): Promise<undefined> {
  const { reason, message } = move;
  const now = context.clock.now();
  const awaitingRoom = held.length > 0 ? held.map(({ uid }) => uid).sort() : undefined;
  const changes = targets.map(({ claim }) => {
    const { set, audit } = deletionChange(claim, { reason, message }, now) ?? {};
    return { claim, set: set?.deletion && { ...set, deletion: { ...set.deletion, awaitingRoom } }, audit };
  });
  const saved = await saveClaims(context, changes, [moveWrite(move, { committedAt: now, evicted })]);
  if (!saved || targets.length === 0) return undefined;
  if (move.surge) await releaseSurges(context);
  await context.queues.send([WAKE_PROVISION, ...saved.map(({ name }) => wakeClaim(name))]);
  const told = `Disrupting Node: ${reason}. ${message}`;
  await recordEvents(
    context,
    targets.map(({ node }) => nodeEvent(node, 'DisruptionTerminating', told)),
  );
  return undefined;
}
