/** The `disrupt` workflow: advances stored moves, starts new ones, and says why the other nodes stay. */

import type { Context } from '../context.ts';
import { startRecorded } from '../decisions/record.ts';
import { SECOND_MS } from '../kubernetes/duration.ts';
import { availableMembers, decideDisruption } from './decide.ts';
import { readDisruptionFacts } from './facts.ts';
import { decideConsolidation, reviseConsolidation, SEARCH_INTERVAL_MS, type Search } from './methods/consolidation.ts';
import type { Proposal, Verdict } from './methods/model.ts';
import { recordWouldDisrupt, roomForMoves, startMoves } from './moves/start.ts';
import { tendMoves } from './moves/tend.ts';
import { nextChange } from './next-change.ts';
import { report } from './report.ts';
import { saveSearchRecord, scheduleNextPass } from './schedule.ts';
import { type Survey, surveyFleet } from './survey.ts';
import { alignTaints } from './taints.ts';
import { markClaims, repairNodes, scaleStaticPools } from './upkeep.ts';

/** Past either, the work goes back on the queue, so that stored moves never wait long for their next step. */
const MAX_ROUNDS = 10;
const MAX_PASS_MS = 30 * SECOND_MS;
const MARKING_ROUNDS = 3;
/** After this many lost races, what is left of a search's moves waits for the next search. */
const MAX_START_TRIES = 5;

export async function disrupt(context: Context): Promise<void> {
  const { clock } = context;
  const startedAt = clock.now();
  let survey = await takeSurvey(context);
  const { changed, wakeAt } = await tendMoves(context, survey);
  if (changed) survey = await takeSurvey(context);

  let nextAt: number | undefined;
  for (let round = 0; survey && nextAt === undefined; round++) {
    if (round === MAX_ROUNDS || clock.now() - startedAt > MAX_PASS_MS) nextAt = clock.now() + SECOND_MS;
    else nextAt = await runRound(context, survey, round);
    if (nextAt === undefined) survey = await takeSurvey(context);
  }
  // A move that this pass started has not had its first step.
  const hasNewMove = survey?.facts.moves.some((move) => move.startedAt >= startedAt);
  await scheduleNextPass(context, hasNewMove ? clock.now() + SECOND_MS : Math.min(wakeAt, nextAt ?? wakeAt));
}

async function takeSurvey(context: Context): Promise<Survey | undefined> {
  const facts = await readDisruptionFacts(context);
  return facts && surveyFleet(facts);
}

/** Gives undefined if it changed something, so that another round is due. Otherwise gives the time of the next pass. */
async function runRound(context: Context, survey: Survey, round: number): Promise<number | undefined> {
  const isActive = survey.facts.mode === 'active';
  // On a busy cluster there is always another mark to make, so only the first rounds make them.
  const chores = round < MARKING_ROUNDS ? [markClaims, repairNodes, scaleStaticPools] : [repairNodes, scaleStaticPools];
  for (const chore of isActive ? chores : []) if (await chore(context, survey)) return undefined;

  const decision = decideDisruption(survey);
  const { holds, search } = decision;
  const proposals = decision.proposals.slice(0, roomForMoves(survey));
  if (isActive && proposals.length > 0) {
    await startRecorded(context, survey, proposals, startMoves);
    return undefined;
  }

  await (isActive ? alignTaints(context, survey) : recordWouldDisrupt(context, proposals));
  const found = search && search.dueAt <= survey.now ? await consolidate(context, survey, search) : undefined;
  await report(context, survey, holds, found?.holds);
  if (isActive && found?.proposals.length) return undefined;
  const searchAt = found?.againAt ?? search?.dueAt ?? Number.POSITIVE_INFINITY;
  return Math.min(nextChange(survey, decision), searchAt);
}

/** The search is booked before it runs, so that neither two handlers nor a crash can make it run twice in a minute. */
async function consolidate(
  context: Context,
  survey: Survey,
  search: Search,
): Promise<(Verdict & { againAt: number }) | undefined> {
  const { tables } = context;
  const { facts, now } = survey;
  const { unclaimed } = search;
  const booked = await saveSearchRecord(tables, { ...facts.lastSearch, at: now, exhausted: undefined, unclaimed });
  if (!booked) return undefined;
  // While adoption goes on, a search would move pods to nodes that are no candidates yet, and would go next.
  const againAt = now + SEARCH_INTERVAL_MS;
  if (unclaimed && unclaimed !== facts.lastSearch.unclaimed) return { proposals: [], holds: new Map(), againAt };
  const { cursor, complete, ...verdict } = decideConsolidation(survey, search.input);
  const isExhausted = complete && verdict.proposals.length === 0;
  await saveSearchRecord(tables, { ...booked, cursor, exhausted: isExhausted ? search.fingerprint : undefined });
  if (facts.mode === 'shadow') await recordWouldDisrupt(context, verdict.proposals);
  else await startRecorded(context, survey, verdict.proposals.slice(0, roomForMoves(survey)), startFound);
  return { ...verdict, againAt: isExhausted ? Number.POSITIVE_INFINITY : againAt };
}

/** A conflict is answered by checking each move again. Searching again would starve on a busy cluster. */
async function startFound(context: Context, searched: Survey, proposals: readonly Proposal[]): Promise<void> {
  let left = await startMoves(context, searched, proposals);
  for (let lost = 1; left.length > 0 && lost < MAX_START_TRIES; ) {
    const survey = await takeSurvey(context);
    const [next, ...rest] = left;
    if (survey?.facts.mode !== 'active' || !next) return;
    const revised = reviseConsolidation(survey, next, availableMembers(survey));
    if (revised && (await startMoves(context, survey, [revised])).length > 0) lost++;
    else left = rest;
  }
}
