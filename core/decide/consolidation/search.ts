/** The consolidation search: moves that make the cluster cheaper, and a reason for every node that stays. */

import { Batch } from './batch.ts';
import { byPoolAndCapacityType, groupsOf, runsOf } from './groups.ts';
import type { Candidate, ProposedMove, SearchBlocker, SearchInput, SearchResult } from './model.ts';
import { type PricedCandidate, totalDisruptionCost } from './savings.ts';
import { poolsInTurn } from './turns.ts';
import { estimateWaste, type WasteEstimate } from './waste.ts';

/** Shares of the work budget at which each stage ends. The scan always has its turn, so that no node starves. */
const REPLACING_ENDS = 0.3;
const SCANNING_ENDS = 0.85;
/** The scan stops once it has this many moves to choose from. */
const ENOUGH_PROPOSALS = 24;
/** With a move in hand, it also stops after this many groups in a row have given none. */
const MAX_FRUITLESS_GROUPS = 8;
/** An overpriced group that fails is tried again in halves, down to this size. The scan tries the smaller ones. */
const SMALL_GROUP = 3;

const NOT_REACHED: SearchBlocker = { reason: 'NotYetConsidered', message: 'The search has not reached it yet.' };
const OVERTAKEN: SearchBlocker = {
  reason: 'AwaitsOtherMoves',
  message: 'It is looked at again after other moves have finished.',
};

type Group = readonly PricedCandidate[];

export function searchConsolidation(input: SearchInput): SearchResult {
  const { candidates, settings } = input;
  if (candidates.length === 0) return { moves: [], blockers: new Map(), cursor: 0, complete: true };
  const batch = new Batch(input);
  const blockers = new Map<Candidate, SearchBlocker>();
  for (const candidate of candidates) {
    const blocker = ineligibility(candidate) ?? batch.blockerFor([candidate]);
    if (blocker) blockers.set(candidate, blocker);
  }
  const eligible = candidates.filter(isPriced).filter((candidate) => !blockers.has(candidate));
  const estimates = eligible.length > 0 ? estimateWaste(batch.start, eligible, settings) : [];

  replaceOverpriced(batch, estimates);
  const others = estimates.filter(({ candidate }) => !batch.removes(candidate));
  const { proposals, cursor, complete } = scan(batch, groupsOf(others, settings), input.cursor, blockers);
  takeBest(batch, proposals, blockers);

  const blockerOf = (candidate: Candidate) =>
    blockers.get(candidate) ?? batch.blockerFor([candidate]) ?? (batch.moves.length > 0 ? OVERTAKEN : NOT_REACHED);
  const staying = candidates.filter((candidate) => !batch.removes(candidate));
  return {
    moves: batch.moves,
    blockers: new Map(staying.map((it) => [it.node.name, blockerOf(it)])),
    cursor,
    complete,
  };
}

function isPriced(candidate: Candidate): candidate is PricedCandidate {
  return candidate.price !== undefined;
}

function ineligibility(candidate: Candidate): SearchBlocker | undefined {
  if (candidate.policy === 'WhenEmpty') {
    return { reason: 'PolicyWhenEmpty', message: 'It has pods, and its consolidationPolicy is WhenEmpty.' };
  }
  return isPriced(candidate) ? undefined : { reason: 'UnknownPrice', message: 'Its price is not known.' };
}

/** Filling these nodes would only move pods twice, so they go first, in large groups, and take none of each other's. */
function replaceOverpriced(batch: Batch, estimates: readonly WasteEstimate[]): void {
  const overpriced = batch.affordable(estimates.filter((it) => it.isOverpriced).map(({ candidate }) => candidate));
  const runs = byPoolAndCapacityType(overpriced).flatMap((kind) => runsOf(kind));
  const queue = poolsInTurn(runs, ([first]) => first?.nodePool);
  for (const group of queue) {
    if (batch.isFull || batch.spent > REPLACING_ENDS) return;
    const outcome = batch.propose(group, overpriced);
    const refusal = 'reason' in outcome ? outcome : batch.take(outcome);
    if (refusal && group.length > SMALL_GROUP) queue.push(...runsOf(group, Math.ceil(group.length / 2)));
  }
}

/** Goes round the groups from where the last search stopped. Trying a node alone gives its blocker. */
function scan(
  batch: Batch,
  groups: readonly Group[],
  cursor: number,
  blockers: Map<Candidate, SearchBlocker>,
): { proposals: ProposedMove[]; cursor: number; complete: boolean } {
  const proposals: ProposedMove[] = [];
  const start = cursor < groups.length ? cursor : 0;
  let fruitless = 0;
  for (const [tried, group] of [...groups.slice(start), ...groups.slice(0, start)].entries()) {
    // With this much to do here, the next search starts from the same place.
    if (batch.isFull || proposals.length >= ENOUGH_PROPOSALS) return { proposals, cursor: start, complete: false };
    const hasMove = proposals.length + batch.moves.length > 0;
    if (batch.spent > SCANNING_ENDS || (hasMove && fruitless >= MAX_FRUITLESS_GROUPS)) {
      const next = start + tried;
      return { proposals, cursor: next % groups.length, complete: !hasMove && next >= groups.length };
    }
    const outcome = batch.explore(group);
    fruitless = 'reason' in outcome ? fruitless + 1 : 0;
    if (!('reason' in outcome)) proposals.push(outcome);
    else if (group.length === 1 && group[0]) blockers.set(group[0], outcome);
  }
  return { proposals, cursor: 0, complete: true };
}

/** Most saving for the least disruption first. Each is planned again around those taken before it. */
function takeBest(batch: Batch, proposals: readonly ProposedMove[], blockers: Map<Candidate, SearchBlocker>): void {
  const merit = ({ saving, remove }: ProposedMove) => saving / totalDisruptionCost(remove);
  const before = batch.moves.length;
  const ranked = proposals.toSorted((a, b) => merit(b) - merit(a));
  for (const proposal of poolsInTurn(ranked, ({ remove }) => remove[0]?.nodePool)) {
    const isFirst = batch.moves.length === before;
    if (batch.isFull || (!isFirst && batch.spent > 1)) return;
    const group = proposal.remove.filter(isPriced);
    if (group.some((candidate) => batch.removes(candidate))) continue;
    // A clash with the other moves will pass, so only a refusal by the plan checker is recorded as a blocker.
    const outcome = batch.moves.length === 0 ? proposal : batch.propose(group);
    const refusal = 'reason' in outcome ? undefined : batch.take(outcome);
    if (refusal) for (const candidate of group) blockers.set(candidate, refusal);
  }
}
