/** The disruption decision: facts in, moves to start and a reason for every node that stays out. It reads nothing else. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import { isStatic } from '../../apis/manifests/node-pool.ts';
import type { Node } from '../../model/cluster/model.ts';
import { ownPoolOf } from '../../model/cluster/pool-provider.ts';
import { isOpen } from '../../model/move.ts';
import type { PlanInput } from '../../model/plan.ts';
import type { Blocker } from '../disruption/blockers.ts';
import { STATIC_BLOCKER } from '../disruption/candidates.ts';
import { type DisruptionView, type ManagedNode, roomLeft } from '../disruption/disruption-view.ts';
import { isEmpty } from '../disruption/empty.ts';
import type { Verdict } from '../disruption/method.ts';
import { pauseOf } from '../disruption/pause.ts';
import { prepareSearch, type Search } from './consolidation.ts';
import { decideEmptiness } from './emptiness.ts';
import { decideReplacement, needOf } from './replacement.ts';

export interface Decision extends Verdict {
  /** The consolidation search that would come next. It is run apart from this, as it is costly and rationed. */
  readonly search?: Search;
}

/** As in Karpenter, the first method that has a move ends the round. The holds are complete only if none has. */
export function decideDisruption(disruptionView: DisruptionView): Decision {
  const { cluster, view, now } = disruptionView;
  const available = availableNodes(disruptionView);
  const isAvailable = new Set(available.map(({ node }) => node));
  const others = cluster.nodes.filter(
    (node) => ownPoolOf(cluster, node) && !isAvailable.has(node) && !view.leaving.has(node.name),
  );
  const blockers = new Map<string, Blocker>(others.map((node) => [node.name, whyUnavailable(disruptionView, node)]));
  const note = (verdict: Pick<Verdict, 'blockers'>): void => {
    for (const [name, blocker] of verdict.blockers) blockers.set(name, blocker);
  };

  const dynamic = available.filter(({ pool }) => !isStatic(pool.manifest));
  for (const { node } of available.filter(({ pool }) => isStatic(pool.manifest)))
    blockers.set(node.name, STATIC_BLOCKER);
  let room: PlanInput | undefined;
  const empty = new Set(
    dynamic.filter((managed) => isEmpty(managed, () => (room ??= roomLeft(disruptionView.base, view)))),
  );
  const emptiness = decideEmptiness(disruptionView, [...empty]);
  note(emptiness);
  if (emptiness.proposals.length > 0) return { proposals: emptiness.proposals, blockers };

  const due = available.flatMap((managed) => {
    const need = needOf(managed, now);
    return need ? [{ ...managed, need }] : [];
  });
  const replacement = decideReplacement(disruptionView, due);
  if (replacement.proposals.length > 0) return { proposals: replacement.proposals, blockers };

  // A node that cannot be replaced may still be consolidated, but what keeps it from being replaced matters more.
  const consolidation = prepareSearch(
    disruptionView,
    dynamic.filter((managed) => !empty.has(managed)),
  );
  note(consolidation);
  note(replacement);
  return { proposals: [], blockers, search: consolidation.search };
}

/** The nodes that a method may look at. */
export function availableNodes(disruptionView: DisruptionView): ManagedNode[] {
  if (pauseOf(disruptionView)) return [];
  return disruptionView.managedNodes.filter(
    ({ claim, node }) =>
      claim.initializedAt !== undefined &&
      node.labels[LABEL.initialized] === 'true' &&
      !disruptionView.view.leaving.has(node.name),
  );
}

function whyUnavailable(disruptionView: DisruptionView, node: Node): Blocker {
  const { view, facts } = disruptionView;
  const nodePool = view.claimOf.get(node.name)?.nodePool ?? node.labels[LABEL.nodePool];
  if (!view.pools.some(({ manifest }) => manifest.metadata.name === nodePool)) {
    const cause = view.unusablePools.find(({ name }) => name === nodePool)?.cause ?? 'it does not exist';
    return { reason: 'NodePoolUnusable', message: `NodePool ${nodePool} cannot be used: ${cause.replace(/\.$/, '')}.` };
  }
  if (facts.mode === 'active' && !view.claimOf.has(node.name)) {
    return { reason: 'NoNodeClaim', message: 'tenon has no NodeClaim for it.' };
  }
  return pauseOf(disruptionView) ?? { reason: 'NotInitialized', message: 'It is not initialized yet.' };
}

/** Every pass advances every open move, and must fit in a handler's time. */
const MAX_OPEN_MOVES = 100;

export function roomForMoves({ facts }: DisruptionView): number {
  return Math.max(0, MAX_OPEN_MOVES - facts.moves.filter(isOpen).length);
}
