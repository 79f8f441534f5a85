/** The disruption decision: facts in, moves to start and a reason for every node that stays out. It reads nothing else. */

import type { Node } from '../cluster/model.ts';
import { LABEL } from '../kubernetes/names.ts';
import { isStatic } from '../manifests/node-pool.ts';
import { ownPoolOf } from '../manifests/provider.ts';
import type { PlanInput } from '../scheduling/model.ts';
import type { Blocker } from './blockers.ts';
import { STATIC_HOLD } from './candidates.ts';
import { prepareSearch, type Search } from './methods/consolidation.ts';
import { decideEmptiness, isEmpty } from './methods/emptiness.ts';
import type { Verdict } from './methods/model.ts';
import { decideReplacement, needOf } from './methods/replacement.ts';
import { pauseOf } from './pause.ts';
import { roomLeft } from './prospect.ts';
import type { Member, Survey } from './survey.ts';

export interface Decision extends Verdict {
  /** The consolidation search that would come next. It is run apart from this, as it is costly and rationed. */
  readonly search?: Search;
}

/** As in Karpenter, the first method that has a move ends the round. The holds are complete only if none has. */
export function decideDisruption(survey: Survey): Decision {
  const { cluster, view, now } = survey;
  const available = availableMembers(survey);
  const isAvailable = new Set(available.map(({ node }) => node));
  const others = cluster.nodes.filter(
    (node) => ownPoolOf(cluster, node) && !isAvailable.has(node) && !view.leaving.has(node.name),
  );
  const holds = new Map<string, Blocker>(others.map((node) => [node.name, whyUnavailable(survey, node)]));
  const note = (verdict: Pick<Verdict, 'holds'>): void => {
    for (const [name, hold] of verdict.holds) holds.set(name, hold);
  };

  const dynamic = available.filter(({ pool }) => !isStatic(pool.manifest));
  for (const { node } of available.filter(({ pool }) => isStatic(pool.manifest))) holds.set(node.name, STATIC_HOLD);
  let room: PlanInput | undefined;
  const empty = new Set(dynamic.filter((member) => isEmpty(member, () => (room ??= roomLeft(survey.base, view)))));
  const emptiness = decideEmptiness(survey, [...empty]);
  note(emptiness);
  if (emptiness.proposals.length > 0) return { proposals: emptiness.proposals, holds };

  const needy = available.flatMap((member) => {
    const need = needOf(member, now);
    return need ? [{ ...member, need }] : [];
  });
  const replacement = decideReplacement(survey, needy);
  if (replacement.proposals.length > 0) return { proposals: replacement.proposals, holds };

  // A node that cannot be replaced may still be consolidated, but what keeps it from being replaced matters more.
  const consolidation = prepareSearch(
    survey,
    dynamic.filter((member) => !empty.has(member)),
  );
  note(consolidation);
  note(replacement);
  return { proposals: [], holds, search: consolidation.search };
}

/** The nodes that a method may look at. */
export function availableMembers(survey: Survey): Member[] {
  if (pauseOf(survey)) return [];
  return survey.members.filter(
    ({ claim, node }) =>
      claim.initializedAt !== undefined &&
      node.labels[LABEL.initialized] === 'true' &&
      !survey.view.leaving.has(node.name),
  );
}

function whyUnavailable(survey: Survey, node: Node): Blocker {
  const { view, facts } = survey;
  const nodePool = view.claimOf.get(node.name)?.nodePool ?? node.labels[LABEL.nodePool];
  if (!view.pools.some(({ manifest }) => manifest.metadata.name === nodePool)) {
    const cause = view.unusablePools.find(({ name }) => name === nodePool)?.cause ?? 'it does not exist';
    return { reason: 'NodePoolUnusable', message: `NodePool ${nodePool} cannot be used: ${cause.replace(/\.$/, '')}.` };
  }
  if (facts.mode === 'active' && !view.claimOf.has(node.name)) {
    return { reason: 'NoNodeClaim', message: 'tenon has no NodeClaim for it.' };
  }
  return pauseOf(survey) ?? { reason: 'NotInitialized', message: 'It is not initialized yet.' };
}
