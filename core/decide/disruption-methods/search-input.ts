/** What the consolidation search is given, and when it is worth running. */

import { groupBy } from '../../base/collections.ts';
import { digest } from '../../base/digest.ts';
import { MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import { ownPoolOf } from '../../model/cluster/pool-provider.ts';
import { IDLE_MS, type SearchRecord } from '../../model/facts.ts';
import type { PlanInput } from '../../model/plan.ts';
import { withPlaceholders } from '../consolidation/buffer-room.ts';
import { isForJobs } from '../consolidation/job-nodes.ts';
import type { Candidate, SearchInput } from '../consolidation/model.ts';
import { sumOf } from '../consolidation/savings.ts';
import { candidateOf, consolidatableTime, totalsOf } from '../disruption/candidates.ts';
import { changingUntil, churnOf, volatilityOf } from '../disruption/churn.ts';
import type { DisruptionView, ManagedNode } from '../disruption/disruption-view.ts';
import type { AvailableNodes, Search } from '../disruption/method.ts';
import { withoutFailing } from '../provisioning/launch-backoff.ts';

const SEARCH_INTERVAL_MS = MINUTE_MS;
/** After a search that started moves. Those that launch nothing have finished by then. */
const FOLLOW_UP_INTERVAL_MS = 15 * SECOND_MS;
/** While this share of a pool's price is surplus, a search follows this soon on anything that may let more of it go. */
const LARGE_SURPLUS = 0.1;
const HURRIED_INTERVAL_MS = 5 * SECOND_MS;
/** A node may never be quiet for long enough, so other moves wait for the target only this long. */
const MAX_HELD_UP_MS = 3 * MINUTE_MS;
/** A pod event this soon after a moved pod was created is taken to be its binding. */
const BINDING_MS = 10 * SECOND_MS;

/** Searches may take this share of the time, which is what they cost: a little, and more for each node. */
const TIME_SHARE = { least: 0.004, perNode: 0.000_025 };
/** While searches remove this share of the nodes, or much is surplus, they may take more. */
const BUSY = { removedShare: 0.01, factor: 25, mostShare: 0.5 };
const STEPS_PER_MS = 1000;

interface SearchedNodes extends Pick<AvailableNodes, 'isDue'> {
  readonly candidates: readonly ManagedNode[];
  readonly waiting: readonly ManagedNode[];
  readonly allowed: SearchInput['allowed'];
}

export function searchOf(disruptionView: DisruptionView, nodes: SearchedNodes): Search {
  const { facts, managedNodes, now } = disruptionView;
  const { settings, lastSearch, snapshot } = facts;
  const { allowed, isDue } = nodes;
  const churn = churnOf(disruptionView);
  const isChanging = now < changingUntil(churn);
  const { placeholders, byNode } = disruptionView.heldRoom();
  const describe = (managed: ManagedNode): Candidate => ({
    ...candidateOf(managed),
    ...(byNode.has(managed.node.name) && { pods: managed.pods.concat(byNode.get(managed.node.name) ?? []) }),
    volatility: isChanging ? volatilityOf(managed.node, now) : 0,
    waitMs: consolidatableTime(managed) - now,
  });
  const base = withPlaceholders(baseOf(disruptionView, isDue), placeholders);
  const reopening = managedNodes.filter((managed) => base.closed?.has(managed.node.name) && !isDue(managed));
  const input = (): SearchInput => ({
    base,
    candidates: nodes.candidates.map(describe),
    waiting: nodes.waiting.map(describe),
    reopening: new Set(reopening.map(({ node }) => node.name)),
    forJobs: new Set(managedNodes.filter(({ pods }) => isForJobs(pods, now)).map(({ node }) => node.name)),
    mayWait: now < (lastSearch.heldUpSince ?? now) + MAX_HELD_UP_MS,
    allowed,
    poolTotals: totalsOf(managedNodes),
    settings,
    cursor: lastSearch.cursor,
  });
  const inForce = base.coverage?.terms.map(({ commitment }) => facts.commitments?.indexOf(commitment));
  const leeway = [
    [...allowed],
    [...(base.closed ?? [])],
    ...(inForce ? [inForce] : []),
    ...(placeholders.length > 0 ? [placeholders.length] : []),
  ];
  const fingerprint = digest([snapshot.key, nodes.candidates.map(({ node }) => node.name), leeway, isChanging]);
  const prospectOf = (names: readonly string[] = []): string | undefined => {
    const ready = readyOfLargeSurplus(nodes.candidates, new Set(names), managedNodes);
    return ready.length > 0 ? digest([ready, leeway]) : undefined;
  };
  const prospect = prospectOf(lastSearch.surplus);
  const isHurried = prospect !== undefined && prospect !== lastSearch.prospect;
  const intervalMs =
    lastSearch.exhausted === fingerprint ? IDLE_MS : intervalAfter(disruptionView, lastSearch, isHurried);
  const dueAt = lastSearch.at + intervalMs;
  return { input, fingerprint, dueAt, prospect, prospectOf, churn, unclaimed: unclaimedNodes(disruptionView) };
}

/** From the start of a search to the start of the next. */
export function intervalAfter(
  { facts, managedNodes }: DisruptionView,
  { at, steps = 0 }: SearchRecord,
  isHurried = false,
): number {
  const removed = sumOf(facts.moves, ({ startedAt, claims }) => (startedAt >= at ? claims.length : 0));
  const shortestMs = isHurried ? HURRIED_INTERVAL_MS : removed > 0 ? FOLLOW_UP_INTERVAL_MS : SEARCH_INTERVAL_MS;
  const usual = TIME_SHARE.least + TIME_SHARE.perNode * managedNodes.length;
  const isBusy = isHurried || (removed > 0 && removed >= BUSY.removedShare * managedNodes.length);
  const share = Math.min(BUSY.mostShare, isBusy ? BUSY.factor * usual : usual);
  return Math.max(shortestMs, Math.min(IDLE_MS, Math.round(steps / STEPS_PER_MS / share)));
}

/** The names of the surplus nodes that are candidates, in the pools that have a large surplus. */
function readyOfLargeSurplus(
  candidates: readonly ManagedNode[],
  surplus: ReadonlySet<string>,
  managedNodes: readonly ManagedNode[],
): string[] {
  const priceOf = ({ claim }: ManagedNode): number => claim.instance?.price ?? 0;
  const pools = [...groupBy(managedNodes, ({ claim }) => claim.nodePool)].flatMap(([pool, own]) => {
    const spare = own.filter(({ node }) => surplus.has(node.name));
    return sumOf(spare, priceOf) >= LARGE_SURPLUS * sumOf(own, priceOf) ? pool : [];
  });
  return candidates.flatMap(({ node, claim }) =>
    surplus.has(node.name) && pools.includes(claim.nodePool) ? node.name : [],
  );
}

function unclaimedNodes({ facts, cluster, view }: DisruptionView): string | undefined {
  const nodes = cluster.nodes.filter(
    (node) => ownPoolOf(cluster, node) && !view.claimOf.has(node.name) && !view.leaving.has(node.name),
  );
  return facts.mode === 'active' && nodes.length > 0 ? digest(nodes.map(({ uid }) => uid)) : undefined;
}

/**
 * No pod is moved to a node that is due to be replaced, or that is still inside its `consolidateAfter`. A node whose
 * last event was the arrival of a moved pod takes more, or each move would shut the next one out.
 */
export function baseOf(disruptionView: DisruptionView, isDue: AvailableNodes['isDue']): PlanInput {
  const { base, view, managedNodes, successors, now } = disruptionView;
  const moved = groupBy([...successors.values()].flat(), ({ nodeName }) => nodeName);
  const isBeingFilled = ({ node: { name, lastPodEventAt = 0 } }: ManagedNode) =>
    moved.get(name)?.some(({ createdAt }) => lastPodEventAt < createdAt + BINDING_MS);
  const isWaiting = (time: number): boolean => Number.isFinite(time) && time > now;
  const closed = managedNodes.filter(
    (managed) => (isWaiting(consolidatableTime(managed)) && !isBeingFilled(managed)) || isDue(managed),
  );
  return { ...base, pools: withoutFailing(view, now), closed: new Set(closed.map(({ node }) => node.name)) };
}
