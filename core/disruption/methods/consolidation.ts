/** Chooses the nodes that the consolidation search may look at, and when it is worth running. */

import type { SearchInput, SearchResult } from '../../consolidation/model.ts';
import { recheckMove } from '../../consolidation/recheck.ts';
import { searchConsolidation } from '../../consolidation/search.ts';
import { digest } from '../../digest.ts';
import { formatTime, MINUTE_MS } from '../../kubernetes/duration.ts';
import { ownPoolOf } from '../../manifests/provider.ts';
import { groupBy } from '../../order.ts';
import { withoutFailing } from '../../provisioning/launch-backoff.ts';
import type { PlanInput } from '../../scheduling/model.ts';
import { allowanceOf, allows, budgetHold, searchAllowance } from '../allowances.ts';
import type { Blocker } from '../blockers.ts';
import { candidateOf, totalsOf } from '../candidates.ts';
import { holdOf } from '../holds.ts';
import { consolidatableTime } from '../marks.ts';
import { MOVED_POD_REST_MS } from '../moves/aftermath.ts';
import { isUnderWay } from '../moves/move.ts';
import { poolSetback } from '../moves/setbacks.ts';
import { IDLE_MS } from '../schedule.ts';
import type { Member, Survey } from '../survey.ts';
import type { Proposal, Verdict } from './model.ts';
import { needOf } from './replacement.ts';

export const SEARCH_INTERVAL_MS = MINUTE_MS;
/** An evicted pod that stays pending for longer than this no longer keeps the next search waiting. */
const AWAITED_POD_MS = 10 * MINUTE_MS;
/** The room on a rollout's new nodes is about to be filled. */
const ROLLING: Blocker = { reason: 'AwaitsRollout', message: "Its pool's drifted nodes are being replaced first." };
const NO_CATALOG: Blocker = {
  reason: 'UnknownPrice',
  message: 'Instance types and prices have not been read from the account yet.',
};

export interface Search {
  readonly input: SearchInput;
  /** The same for two searches that would find the same. */
  readonly fingerprint: string;
  readonly dueAt: number;
  /** Identifies the pools' nodes that have no claim, if there are any. */
  readonly unclaimed?: string;
}

export function prepareSearch(
  survey: Survey,
  members: readonly Member[],
): Pick<Verdict, 'holds'> & { search?: Search } {
  const { facts } = survey;
  const underWay = facts.moves.filter((move) => isUnderWay(move, facts));
  const rolling = new Set(underWay.map(({ rollout }) => rollout?.nodePool));
  const undone = undoneHolds(survey);
  const rested = movedPodHolds(survey);
  const allowances = new Map(
    [...new Set(members.map(({ pool }) => pool))].map((pool) => [pool, allowanceOf(survey, pool, 'Underutilized')]),
  );
  const holds = new Map<string, Blocker>();
  for (const member of members) {
    const allowance = allowances.get(member.pool);
    const hold =
      memberHold(survey, member) ??
      undone.get(member.claim.nodePool) ??
      rested.get(member.node.name) ??
      (rolling.has(member.claim.nodePool) ? ROLLING : undefined) ??
      (allowance && !allows(allowance, [member.node]) ? budgetHold(member.pool, allowance) : undefined);
    if (hold) holds.set(member.node.name, hold);
  }
  const candidates = members.filter(({ node }) => !holds.has(node.name)).map(candidateOf);
  const isBusy = underWay.some(({ reason }) => reason === 'Underutilized') || hasStrandedPod(survey);
  if (candidates.length === 0 || isBusy) return { holds };

  const { settings, lastSearch, snapshot } = facts;
  const base = baseOf(survey);
  const allowed = new Map(
    [...allowances].map(([pool, allowance]) => [pool.manifest.metadata.name, searchAllowance(allowance)]),
  );
  const input = {
    base,
    candidates,
    allowed,
    poolTotals: totalsOf(survey.members),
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
  return { holds, search: { input, fingerprint, dueAt, unclaimed: unclaimedNodes(survey) } };
}

export function decideConsolidation(
  survey: Survey,
  input: SearchInput,
): Verdict & Pick<SearchResult, 'cursor' | 'complete'> {
  const { moves, holds, cursor, complete } = searchConsolidation(input);
  const proposals = moves.map(({ remove, newNodes, message, saving }): Proposal => {
    const members = survey.members.filter(({ node }) => remove.some((candidate) => candidate.node === node));
    return { reason: 'Underutilized', message, remove: members, newNodes, saving };
  });
  return { proposals, holds, cursor, complete };
}

/** The same move on newer facts, if it is still allowed and would still come true. */
export function reviseConsolidation(
  survey: Survey,
  proposal: Proposal,
  available: readonly Member[],
): Proposal | undefined {
  const remove = available.filter(({ claim }) => proposal.remove.some((old) => old.claim.name === claim.name));
  const isAllowed = [...groupBy(remove, ({ pool }) => pool)].every(([pool, own]) =>
    allows(
      allowanceOf(survey, pool, 'Underutilized'),
      own.map(({ node }) => node),
    ),
  );
  const canLaunch = proposal.newNodes.every(({ nodePool }) =>
    survey.view.pools.some(({ manifest }) => manifest.metadata.name === nodePool),
  );
  if (remove.length < proposal.remove.length || !isAllowed || !canLaunch) return undefined;
  if (remove.some((member) => memberHold(survey, member))) return undefined;
  const refusal = recheckMove(baseOf(survey), { remove: remove.map(candidateOf), newNodes: proposal.newNodes });
  return refusal ? undefined : { ...proposal, remove };
}

function unclaimedNodes({ facts, cluster, view }: Survey): string | undefined {
  const nodes = cluster.nodes.filter(
    (node) => ownPoolOf(cluster, node) && !view.claimOf.has(node.name) && !view.leaving.has(node.name),
  );
  return facts.mode === 'active' && nodes.length > 0 ? digest(nodes.map(({ uid }) => uid)) : undefined;
}

function memberHold(survey: Survey, member: Member): Blocker | undefined {
  if (member.pool.manifest.spec.disruption.consolidationPolicy === 'WhenEmpty') {
    return { reason: 'PolicyWhenEmpty', message: "It runs pods, and its pool's consolidationPolicy is WhenEmpty." };
  }
  return holdOf(survey, member, 'Underutilized') ?? (survey.facts.catalog.bundled ? NO_CATALOG : undefined);
}

/** Until such a pod has a node, it is not known whether its move was undone. */
function hasStrandedPod({ facts, successors, now }: Survey): boolean {
  return facts.moves
    .filter(({ reason, drainedAt = now }) => reason === 'Underutilized' && now - drainedAt < AWAITED_POD_MS)
    .some(({ id }) => successors.get(id)?.some(({ nodeName }) => nodeName === undefined));
}

/** By pool. */
function undoneHolds({ facts, view, now }: Survey): Map<string, Blocker> {
  const holds = new Map<string, Blocker>();
  for (const { manifest } of view.pools) {
    const setback = poolSetback(facts.claims, manifest.metadata.name, now);
    if (!setback || setback.until <= now) continue;
    const { until } = setback;
    const message = `A move in its pool needed a new node after all, so the pool is not consolidated until ${formatTime(until)}.`;
    holds.set(manifest.metadata.name, { reason: 'BackingOff', message, until });
  }
  return holds;
}

function movedPodHolds({ successors, now }: Survey): Map<string, Blocker> {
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
function baseOf(survey: Survey): PlanInput {
  const { base, view, members, now } = survey;
  const isWaiting = (time: number): boolean => Number.isFinite(time) && time > now;
  const closed = members.filter((member) => isWaiting(consolidatableTime(member)) || needOf(member, now));
  return { ...base, pools: withoutFailing(view, now), closed: new Set(closed.map(({ node }) => node.name)) };
}
