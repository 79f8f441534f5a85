/**
 * Removes underutilized nodes, or replaces them with cheaper ones. This file chooses the nodes that the search in
 * `consolidation/` may look at, and when it is worth running.
 */

import { groupBy } from '../../base/collections.ts';
import { digest } from '../../base/digest.ts';
import { formatTime, MINUTE_MS } from '../../base/time.ts';
import { ownPoolOf } from '../../model/cluster/pool-provider.ts';
import { IDLE_MS } from '../../model/facts.ts';
import { isUnderWay } from '../../model/move.ts';
import type { PlanInput } from '../../model/plan.ts';
import type { SearchInput, SearchResult } from '../consolidation/model.ts';
import { recheckMove } from '../consolidation/recheck.ts';
import { searchConsolidation } from '../consolidation/search.ts';
import { allowanceOf, allows, disruptionBudgetBlocker, searchAllowance } from '../disruption/allowances.ts';
import { FAILED_MOVE_BACKOFF, poolBackoff } from '../disruption/backoff.ts';
import type { Blocker } from '../disruption/blockers.ts';
import { candidateOf, consolidatableTime, totalsOf } from '../disruption/candidates.ts';
import type { DisruptionView, ManagedNode } from '../disruption/disruption-view.ts';
import { MOVED_POD_REST_MS } from '../disruption/evicted-pods.ts';
import { validateWithScheduler } from '../disruption/fit.ts';
import type { AvailableNodes, DisruptionMethod, Proposal, Verdict } from '../disruption/method.ts';
import { moveBlockerOf } from '../disruption/move-blockers.ts';
import { withoutFailing } from '../provisioning/launch-backoff.ts';

export const SEARCH_INTERVAL_MS = MINUTE_MS;
/** An evicted pod that stays pending for longer than this no longer keeps the next search waiting. */
const AWAITED_POD_MS = 10 * MINUTE_MS;
/** The room on a rollout's new nodes is about to be filled. */
const ROLLING: Blocker = { reason: 'AwaitsRollout', message: "Its pool's drifted nodes are being replaced first." };
const NO_CATALOG: Blocker = {
  reason: 'UnknownPrice',
  message: 'Instance types and prices have not been read from the account yet.',
};

export const consolidation: DisruptionMethod = {
  reason: 'Underutilized',
  budgetReason: 'Underutilized',
  decide: prepareSearch,
  validate: validateWithScheduler,
  backoff: FAILED_MOVE_BACKOFF,
  waitsForConsolidateAfter: true,
  plansMovesTogether: true,
  canBeUndone: true,
};

/** Proposes no move itself: `decideConsolidation` does, given the search. */
function prepareSearch(disruptionView: DisruptionView, { occupied: managedNodes, isDue }: AvailableNodes): Verdict {
  const { facts } = disruptionView;
  const underWay = facts.moves.filter((move) => isUnderWay(move, facts));
  const rolling = new Set(underWay.map(({ rollout }) => rollout?.nodePool));
  const undone = undoneBlockers(disruptionView);
  const justMoved = movedPodBlockers(disruptionView);
  const allowances = new Map(
    [...new Set(managedNodes.map(({ pool }) => pool))].map((pool) => [
      pool,
      allowanceOf(disruptionView, pool, consolidation.budgetReason),
    ]),
  );
  const blockers = new Map<string, Blocker>();
  for (const managed of managedNodes) {
    const allowance = allowances.get(managed.pool);
    const blocker =
      managedNodeBlocker(disruptionView, managed) ??
      undone.get(managed.claim.nodePool) ??
      justMoved.get(managed.node.name) ??
      (rolling.has(managed.claim.nodePool) ? ROLLING : undefined) ??
      (allowance && !allows(allowance, [managed.node]) ? disruptionBudgetBlocker(managed.pool, allowance) : undefined);
    if (blocker) blockers.set(managed.node.name, blocker);
  }
  const candidates = managedNodes.filter(({ node }) => !blockers.has(node.name)).map(candidateOf);
  const isBusy = underWay.some(({ reason }) => reason === consolidation.reason) || hasStrandedPod(disruptionView);
  if (candidates.length === 0 || isBusy) return { proposals: [], blockers };

  const { settings, lastSearch, snapshot } = facts;
  const base = baseOf(disruptionView, isDue);
  const allowed = new Map(
    [...allowances].map(([pool, allowance]) => [pool.manifest.metadata.name, searchAllowance(allowance)]),
  );
  const input = {
    base,
    candidates,
    allowed,
    poolTotals: totalsOf(disruptionView.managedNodes),
    settings,
    cursor: lastSearch.cursor,
  };
  const fingerprint = digest([
    snapshot.key,
    candidates.map(({ node }) => node.name),
    [...allowed],
    [...(base.closed ?? [])],
  ]);
  const dueAt = lastSearch.at + (lastSearch.exhausted === fingerprint ? IDLE_MS : SEARCH_INTERVAL_MS);
  return { proposals: [], blockers, search: { input, fingerprint, dueAt, unclaimed: unclaimedNodes(disruptionView) } };
}

export function decideConsolidation(
  disruptionView: DisruptionView,
  input: SearchInput,
): Verdict & Pick<SearchResult, 'cursor' | 'complete'> {
  const { moves, blockers, cursor, complete } = searchConsolidation(input);
  const proposals = moves.map(({ remove, newNodes, message, saving }): Proposal => {
    const managedNodes = disruptionView.managedNodes.filter(({ node }) =>
      remove.some((candidate) => candidate.node === node),
    );
    return { reason: consolidation.reason, message, remove: managedNodes, newNodes, saving };
  });
  return { proposals, blockers, cursor, complete };
}

/** The same move on newer facts, if it is still allowed and would still come true. */
export function reviseConsolidation(
  disruptionView: DisruptionView,
  proposal: Proposal,
  { all, isDue }: AvailableNodes,
): Proposal | undefined {
  const remove = all.filter(({ claim }) => proposal.remove.some((old) => old.claim.name === claim.name));
  const isAllowed = [...groupBy(remove, ({ pool }) => pool)].every(([pool, own]) =>
    allows(
      allowanceOf(disruptionView, pool, consolidation.budgetReason),
      own.map(({ node }) => node),
    ),
  );
  const canLaunch = proposal.newNodes.every(({ nodePool }) =>
    disruptionView.view.pools.some(({ manifest }) => manifest.metadata.name === nodePool),
  );
  if (remove.length < proposal.remove.length || !isAllowed || !canLaunch) return undefined;
  if (remove.some((managed) => managedNodeBlocker(disruptionView, managed))) return undefined;
  const refusal = recheckMove(baseOf(disruptionView, isDue), {
    remove: remove.map(candidateOf),
    newNodes: proposal.newNodes,
  });
  return refusal ? undefined : { ...proposal, remove };
}

function unclaimedNodes({ facts, cluster, view }: DisruptionView): string | undefined {
  const nodes = cluster.nodes.filter(
    (node) => ownPoolOf(cluster, node) && !view.claimOf.has(node.name) && !view.leaving.has(node.name),
  );
  return facts.mode === 'active' && nodes.length > 0 ? digest(nodes.map(({ uid }) => uid)) : undefined;
}

function managedNodeBlocker(disruptionView: DisruptionView, managed: ManagedNode): Blocker | undefined {
  if (managed.pool.manifest.spec.disruption.consolidationPolicy === 'WhenEmpty') {
    return { reason: 'PolicyWhenEmpty', message: "It runs pods, and its pool's consolidationPolicy is WhenEmpty." };
  }
  return (
    moveBlockerOf(disruptionView, managed, consolidation) ??
    (disruptionView.facts.catalog.bundled ? NO_CATALOG : undefined)
  );
}

/** Until such a pod has a node, it is not known whether its move was undone. */
function hasStrandedPod({ facts, successors, now }: DisruptionView): boolean {
  return facts.moves
    .filter(({ reason, drainedAt = now }) => reason === consolidation.reason && now - drainedAt < AWAITED_POD_MS)
    .some(({ id }) => successors.get(id)?.some(({ nodeName }) => nodeName === undefined));
}

/** By pool. */
function undoneBlockers({ facts, view, now }: DisruptionView): Map<string, Blocker> {
  const blockers = new Map<string, Blocker>();
  for (const { manifest } of view.pools) {
    const backoff = poolBackoff(facts.claims, manifest.metadata.name, now);
    if (!backoff || backoff.until <= now) continue;
    const { until } = backoff;
    const message = `A move in its pool needed a new node after all, so the pool is not consolidated until ${formatTime(until)}.`;
    blockers.set(manifest.metadata.name, { reason: 'BackingOff', message, until });
  }
  return blockers;
}

function movedPodBlockers({ successors, now }: DisruptionView): Map<string, Blocker> {
  const moved = [...successors.values()].flat().filter(({ createdAt }) => createdAt + MOVED_POD_REST_MS > now);
  return new Map(
    moved
      .sort((a, b) => a.createdAt - b.createdAt)
      .map(({ nodeName = '', namespace, name, createdAt }) => {
        const until = createdAt + MOVED_POD_REST_MS;
        const message = `Pod ${namespace}/${name} has just been moved, and is left alone until ${formatTime(until)}.`;
        return [nodeName, { reason: 'PodJustMoved', message, until }];
      }),
  );
}

/** No pod is moved to a node that is still inside its `consolidateAfter`, or that is due to be replaced. */
function baseOf(disruptionView: DisruptionView, isDue: AvailableNodes['isDue']): PlanInput {
  const { base, view, managedNodes, now } = disruptionView;
  const isWaiting = (time: number): boolean => Number.isFinite(time) && time > now;
  const closed = managedNodes.filter((managed) => isWaiting(consolidatableTime(managed)) || isDue(managed));
  return { ...base, pools: withoutFailing(view, now), closed: new Set(closed.map(({ node }) => node.name)) };
}
