/** The `disrupt` workflow: advances stored moves, starts new ones, and says why the other nodes stay. */

import { SECOND_MS } from '../../base/time.ts';
import { type DisruptionView, viewDisruption } from '../../decide/disruption/disruption-view.ts';
import type { Proposal, Search, Verdict } from '../../decide/disruption/method.ts';
import { decideConsolidation } from '../../decide/disruption-methods/consolidation.ts';
import { decideDisruption, reviseProposals, roomForMoves } from '../../decide/disruption-methods/decide.ts';
import { nextChange } from '../../decide/disruption-methods/next-change.ts';
import { intervalAfter } from '../../decide/disruption-methods/search-input.ts';
import { isOpen } from '../../model/move.ts';
import type { Context } from '../../ports/context.ts';
import { startRecorded } from '../../store/decision-log.ts';
import { saveSearchRecord, scheduleNextPass } from '../../store/disruption-schedule.ts';
import { readDisruptionFacts } from '../../store/facts.ts';
import { earliestTimerPass, endTurn, noteSize, takeTurn } from './pace.ts';
import { reconcileMoves } from './reconcile-moves.ts';
import { report } from './report.ts';
import { recordWouldDisrupt, startMoves } from './start.ts';
import { alignTaints } from './taints.ts';
import { hasMarkBacklog, markClaims, repairNodes, scaleStaticPools } from './upkeep.ts';

/** Past either, the work goes back on the queue, so that stored moves never wait long for their next step. */
const MAX_ROUNDS = 10;
const MAX_PASS_MS = 8 * SECOND_MS;
/** A pass that has not planned yet may still begin to until then. Planning takes up to 10 s in the largest cluster. */
const LAST_PLAN_MS = 12 * SECOND_MS;
/** No round begins after this while moves are open. Their next step is due, and a pass that plans none reports. */
const LAST_ROUND_MS = 16 * SECOND_MS;
/** On a busy cluster there is always another mark to make, so only the first rounds make them. */
const MARKING_ROUNDS = 3;
/** After this many lost races, or this long, what is left of a decision's moves waits for the next. */
const MAX_START_TRIES = 5;
const MAX_STARTING_MS = 4 * SECOND_MS;

/** What a round may do. */
interface Scope {
  readonly mark: boolean;
  /** To plan moves and to search, which take longest. */
  readonly plan: boolean;
}

/** A round that has changed something is followed by another. Otherwise it gives the time of the next pass. */
type Outcome = 'marked' | 'changed' | 'planned' | number;

export async function disrupt(context: Context): Promise<void> {
  if (!(await takeTurn(context))) return;
  const { clock } = context;
  const startedAt = clock.now();
  const first = await readDisruptionView(context);
  const { changed, wakeAt, isCutShort } = await reconcileMoves(context, first);
  const rounds = await runRounds(context, changed ? await readDisruptionView(context) : first, startedAt);
  const hasWorkLeft = isCutShort || rounds.hasWorkLeft;
  // A move that this pass started has not had its first step.
  const hasNewMove = rounds.last?.facts.moves.some((move) => move.startedAt >= startedAt);
  const wantedAt = hasNewMove || hasWorkLeft ? clock.now() + SECOND_MS : Math.min(wakeAt, rounds.nextAt ?? wakeAt);
  await scheduleNextPass(context, Math.max(await endTurn(context, hasWorkLeft), wantedAt));
}

/** However late it is, a pass has one round, so that marks and reports do not starve. */
async function runRounds(
  context: Context,
  first: DisruptionView | undefined,
  startedAt: number,
): Promise<{ readonly last?: DisruptionView; readonly nextAt?: number; readonly hasWorkLeft: boolean }> {
  const outcomes: Outcome[] = [];
  for (let last = first; last; last = await readDisruptionView(context)) {
    const elapsedMs = context.clock.now() - startedAt;
    const isLate = elapsedMs > MAX_PASS_MS;
    const mark = outcomes.length < (isLate ? 1 : MARKING_ROUNDS);
    // With no move open, only slow services can have made the pass so late, and the next would be no earlier.
    const hasTimeForOne = elapsedMs < LAST_PLAN_MS || !last.facts.moves.some(isOpen);
    const plan = !isLate || (hasTimeForOne && !outcomes.includes('planned'));
    const outcome = await runRound(context, last, { mark, plan });
    if (typeof outcome === 'number') {
      const hasMarksLeft = !mark && outcomes.includes('marked') && hasMarkBacklog(last);
      return { last, nextAt: outcome, hasWorkLeft: !plan || hasMarksLeft };
    }
    outcomes.push(outcome);
    const isOverdue = context.clock.now() - startedAt > LAST_ROUND_MS && last.facts.moves.some(isOpen);
    if (outcomes.length === MAX_ROUNDS || isOverdue || (isLate && outcome === 'changed'))
      return { last, hasWorkLeft: true };
  }
  return { hasWorkLeft: false };
}

async function readDisruptionView(context: Context): Promise<DisruptionView | undefined> {
  const facts = await readDisruptionFacts(context);
  const disruptionView = facts && viewDisruption(facts);
  if (disruptionView) noteSize(context, disruptionView);
  return disruptionView;
}

async function runRound(context: Context, disruptionView: DisruptionView, scope: Scope): Promise<Outcome> {
  const isActive = disruptionView.facts.mode === 'active';
  if (isActive && scope.mark && (await markClaims(context, disruptionView))) return 'marked';
  for (const step of isActive ? [repairNodes, scaleStaticPools] : [])
    if (await step(context, disruptionView)) return 'changed';

  const decision = decideDisruption(disruptionView, scope.plan ? roomForMoves(disruptionView) : 0);
  const { proposals, blockers, search } = decision;
  if (isActive && proposals.length > 0) {
    await startRecorded(context, disruptionView, proposals, startDecided);
    return 'planned';
  }

  if (!isActive) await recordWouldDisrupt(context, proposals);
  const found =
    search && search.dueAt <= disruptionView.now ? await consolidate(context, disruptionView, search) : undefined;
  if (isActive) await alignTaints(context, disruptionView, found?.surplus ?? decision.surplus ?? []);
  const hasMoreToReport = await report(context, disruptionView, blockers, found?.blockers);
  if (isActive && found?.proposals.length) return 'planned';
  const searchAt = found?.againAt ?? search?.dueAt ?? Number.POSITIVE_INFINITY;
  const timerAt = hasMoreToReport ? disruptionView.now : nextChange(disruptionView, decision);
  return Math.min(Math.max(timerAt, earliestTimerPass(context)), searchAt);
}

/** The search is booked before it runs, so that neither two handlers nor a crash can make it run before its time. */
async function consolidate(
  context: Context,
  disruptionView: DisruptionView,
  search: Search,
): Promise<(Verdict & { againAt: number }) | undefined> {
  const { tables } = context;
  const { facts, now } = disruptionView;
  const { unclaimed, churn, prospect, prospectOf } = search;
  const booked = await saveSearchRecord(tables, {
    ...facts.lastSearch,
    at: now,
    exhausted: undefined,
    unclaimed,
    churn,
    prospect,
  });
  if (!booked) return undefined;
  // While adoption goes on, a search would move pods to nodes that are no candidates yet, and would go next.
  if (unclaimed && unclaimed !== facts.lastSearch.unclaimed) {
    return { proposals: [], blockers: new Map(), againAt: now + intervalAfter(disruptionView, booked) };
  }
  const { cursor, complete, isHeldUp, steps, ...verdict } = decideConsolidation(disruptionView, search.input());
  const isExhausted = complete && verdict.proposals.length === 0;
  const { surplus } = verdict;
  const heldUpSince = isHeldUp ? (facts.lastSearch.heldUpSince ?? now) : undefined;
  const exhausted = isExhausted ? search.fingerprint : undefined;
  const record = { ...booked, cursor, steps, surplus, prospect: prospectOf(surplus), heldUpSince, exhausted };
  await saveSearchRecord(tables, record);
  if (facts.mode === 'shadow') await recordWouldDisrupt(context, verdict.proposals);
  else
    await startRecorded(
      context,
      disruptionView,
      verdict.proposals.slice(0, roomForMoves(disruptionView)),
      startDecided,
    );
  return { ...verdict, againAt: isExhausted ? Number.POSITIVE_INFINITY : now + intervalAfter(disruptionView, record) };
}

/** A conflict is answered by checking the moves again. Deciding again would starve on a busy cluster. */
async function startDecided(context: Context, decided: DisruptionView, proposals: readonly Proposal[]): Promise<void> {
  const giveUpAt = context.clock.now() + MAX_STARTING_MS;
  let left = await startMoves(context, decided, proposals);
  for (let lost = 1; left.length > 0 && lost < MAX_START_TRIES && context.clock.now() < giveUpAt; lost++) {
    const disruptionView = await readDisruptionView(context);
    if (disruptionView?.facts.mode !== 'active') return;
    left = await startMoves(context, disruptionView, reviseProposals(disruptionView, left));
  }
}
