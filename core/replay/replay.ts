/** Makes a stored decision again from its facts, with the very functions that the controllers call. */

import { groupBy } from '../base/collections.ts';
import { canonicalJson } from '../base/digest.ts';
import { viewDisruption } from '../decide/disruption/disruption-view.ts';
import { decideScaling } from '../decide/disruption-methods/static-pools.ts';
import { moveSteps, provisioningSteps, type Step, scalingSteps } from '../decide/disruption-methods/steps.ts';
import { decideRound } from '../decide/forecast/disruption.ts';
import { viewCluster } from '../decide/provisioning/cluster-view.ts';
import { decideProvisioning } from '../decide/provisioning/decide.ts';
import type { Cause } from '../model/claim.ts';
import type { DisruptionFacts } from '../model/facts.ts';
import type { Question } from '../store/decision-log.ts';

interface Answer {
  readonly steps: readonly Step[];
  /** Why nodes stay, by name. */
  readonly blockers?: ReadonlyMap<string, Cause>;
}

export interface Comparison {
  readonly same: readonly Step[];
  readonly onlyBefore: readonly Step[];
  readonly onlyAfter: readonly Step[];
}

export function decideAgain(question: Question): Answer {
  switch (question.kind) {
    case 'provision': {
      const decision = decideProvisioning(question.facts, viewCluster(question.facts), question.rejections);
      return { steps: provisioningSteps(decision) };
    }
    case 'disrupt':
      return decideMoves(question.facts);
    case 'scale': {
      const steps = decideScaling(viewDisruption(question.facts)).map(scalingSteps);
      // A pass scales one pool.
      return { steps: steps.find(({ length }) => length > 0) ?? [] };
    }
  }
}

function decideMoves(facts: DisruptionFacts): Answer {
  const { proposals, blockers } = decideRound(viewDisruption(facts));
  return { steps: moveSteps(proposals), blockers };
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
