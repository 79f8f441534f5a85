/** Asks a stored question again, of the very functions that the workflows call. */

import { canonicalJson } from '../digest.ts';
import { decideDisruption } from '../disruption/decide.ts';
import type { DisruptionFacts } from '../disruption/facts.ts';
import { decideConsolidation } from '../disruption/methods/consolidation.ts';
import { decideScaling } from '../disruption/methods/static-pools.ts';
import { roomForMoves } from '../disruption/moves/start.ts';
import { surveyFleet } from '../disruption/survey.ts';
import { groupBy } from '../order.ts';
import { decideProvisioning } from '../provisioning/decide.ts';
import { viewFleet } from '../provisioning/fleet-view.ts';
import type { Cause } from '../state/claim.ts';
import { moveSteps, provisioningSteps, type Step, scalingSteps } from './outcome.ts';
import type { Question } from './stored.ts';

export interface Answer {
  readonly steps: readonly Step[];
  /** Why nodes stay, by name. */
  readonly holds?: ReadonlyMap<string, Cause>;
}

export interface Comparison {
  readonly same: readonly Step[];
  readonly onlyBefore: readonly Step[];
  readonly onlyAfter: readonly Step[];
}

export function decideAgain(question: Question): Answer {
  switch (question.kind) {
    case 'provision': {
      const decision = decideProvisioning(question.facts, viewFleet(question.facts), question.doubts);
      return { steps: provisioningSteps(decision) };
    }
    case 'disrupt':
      return decideMoves(question.facts);
    case 'scale': {
      const steps = decideScaling(surveyFleet(question.facts)).map(scalingSteps);
      // A pass scales one pool.
      return { steps: steps.find(({ length }) => length > 0) ?? [] };
    }
  }
}

function decideMoves(facts: DisruptionFacts): Answer {
  const survey = surveyFleet(facts);
  const first = decideDisruption(survey);
  const searched = first.search && decideConsolidation(survey, first.search.input);
  const proposals = (searched ?? first).proposals.slice(0, roomForMoves(survey));
  return { steps: moveSteps(proposals), holds: new Map([...(searched?.holds ?? []), ...first.holds]) };
}

/** Steps may repeat, as in a static pool, so each one before is matched with at most one after. */
export function compareSteps(before: readonly Step[], after: readonly Step[]): Comparison {
  const unmatched = groupBy(after, canonicalJson);
  const matched = groupBy(before, (step) => unmatched.get(canonicalJson(step))?.pop() !== undefined);
  return {
    same: matched.get(true) ?? [],
    onlyBefore: matched.get(false) ?? [],
    onlyAfter: [...unmatched.values()].flat(),
  };
}
