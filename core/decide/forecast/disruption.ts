/** Forecasts where disruption ends, by applying the controller's own decisions until it has no move left. */

import type { Cause } from '../../model/claim.ts';
import type { DisruptionFacts } from '../../model/facts.ts';
import { type DisruptionView, viewDisruption } from '../disruption/disruption-view.ts';
import type { Verdict } from '../disruption/method.ts';
import { decideConsolidation } from '../disruption-methods/consolidation.ts';
import { decideDisruption, roomForMoves } from '../disruption-methods/decide.ts';
import { decideMarks } from '../disruption-methods/marks.ts';
import { updateClaims } from './apply.ts';
import type { Forecast } from './forecast.ts';
import { forecastMoves } from './moves.ts';
import { forecastProvisioning } from './provisioning.ts';

/**
 * Every move saves money or replaces a node that was there at the start, so the rounds end by themselves. This many,
 * and one for each node, bound the wait for a very large cluster.
 */
const SPARE_ROUNDS = 500;

export interface DisruptionForecast extends Forecast {
  readonly rounds: number;
  /** False if it was cut short. */
  readonly settled: boolean;
  /** Why each managed node stays, by name. */
  readonly blockers: ReadonlyMap<string, Cause>;
}

export function forecastDisruption(start: Forecast, onRound?: (round: number) => void): DisruptionForecast {
  // The controller does not consolidate by the bundled prices, but they may be all that a forecast has. The marks come
  // before that, as no node has drifted just because the bundled catalog lacks its type.
  const marked = withMarks(start.facts);
  const { catalog } = marked;
  let forecast: Forecast = {
    ...start,
    facts: catalog.bundled ? { ...marked, catalog: { ...catalog, bundled: undefined } } : marked,
  };
  const maxRounds = SPARE_ROUNDS + marked.claims.length;
  const blockers = new Map<string, Cause>();
  /** The nodes that a search has reached since the last move. One search may not reach them all. */
  const searched = new Set<string>();
  for (let rounds = 1; rounds <= maxRounds; rounds++) {
    onRound?.(rounds);
    const disruptionView = viewDisruption(forecast.facts);
    const round = decideRound(disruptionView);
    for (const [name, blocker] of round.blockers) {
      if (blocker.reason === 'NotYetConsidered') continue;
      blockers.set(name, blocker);
      searched.add(name);
    }
    const { facts } = forecast;
    const lastSearch = { ...facts.lastSearch, cursor: round.cursor, surplus: round.surplus };
    forecast = { ...forecast, facts: { ...facts, lastSearch } };
    if (round.proposals.length > 0) {
      const moved = forecastMoves(forecast, round.proposals, disruptionView.view.pools);
      forecast = forecastProvisioning(moved, { modelScheduler: true });
      searched.clear();
    } else if (round.complete && [...round.blockers.keys()].every((name) => searched.has(name))) {
      return { ...forecast, rounds, settled: true, blockers };
    }
  }
  return { ...forecast, rounds: maxRounds, settled: false, blockers };
}

/** One round of `disrupt`, with its consolidation search run at once. */
export function decideRound(
  disruptionView: DisruptionView,
): Verdict & { readonly cursor: number; readonly complete: boolean } {
  const first = decideDisruption(disruptionView);
  const search = first.search && decideConsolidation(disruptionView, { ...first.search.input(), mayWait: false });
  return {
    proposals: (search ?? first).proposals.slice(0, roomForMoves(disruptionView)),
    blockers: new Map([...(search?.blockers ?? []), ...first.blockers]),
    surplus: (search ?? first).surplus,
    cursor: search?.cursor ?? disruptionView.facts.lastSearch.cursor,
    complete: search?.complete ?? true,
  };
}

/** Once is enough, as no time passes and new nodes are made from their pools as those are. */
function withMarks(facts: DisruptionFacts): DisruptionFacts {
  const changes = decideMarks(viewDisruption(facts));
  return updateClaims(
    facts,
    changes.map(({ claim, set }) => ({ ...claim, ...set })),
  );
}
