/**
 * A move is undone if a pod that it evicted needed a new node. That node is then left alone, and for a shorter time so
 * is every node that runs a pod of the same workload. So it is if such a pod took a buffer's room. Only moves that are undone one after another, with no success
 * between them, hold their whole pool. All of this is recorded in the new nodes' back-offs.
 */

import { groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import { DAY_MS, formatTime, HOUR_MS, MINUTE_MS } from '../../base/time.ts';
import type { Backoff, Claim } from '../../model/claim.ts';
import { movableByShape } from '../../model/cluster/lookups.ts';
import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { isMovable, podId } from '../../model/cluster/pods.ts';
import { isUnderWay, type Move } from '../../model/move.ts';
import { isForBuffers } from '../../model/placeholders.ts';
import { sumOf } from '../consolidation/savings.ts';
import { type BackoffPolicy, FORGOTTEN_AFTER_MS, waitAfter } from './backoff.ts';
import type { Blocker } from './blockers.ts';
import type { DisruptionView, ManagedNode } from './disruption-view.ts';
import { groupIdOf, launchedAfter } from './evicted-pods.ts';

const NODE_BACKOFF: BackoffPolicy = { firstMs: 2 * HOUR_MS, factor: 4, longestMs: 7 * DAY_MS };
/** The next search would otherwise drain another of the workload's nodes into the one that had to be launched. */
const WORKLOAD_BACKOFF: BackoffPolicy = { firstMs: 15 * MINUTE_MS, factor: 4, longestMs: 8 * HOUR_MS };
/** Each back-off ends once the cluster's pods ask for this share of the CPU that they did. There is much more room by then. */
const OUTWEIGHED_AT_LOAD = 0.8;
/** A buffer is refilled within this time of losing its room. */
const REFILL_MS = 2 * MINUTE_MS;

const loads = new WeakMap<Cluster, number>();
const workloadsOfPods = new WeakMap<readonly Pod[], readonly string[]>();
const heldWorkloads = new WeakMap<DisruptionView, ReadonlyMap<string, number>>();

function loadOf(cluster: Cluster): number {
  return memo(loads, cluster, () =>
    sumOf(movableByShape(cluster), ({ shape, count }) => count * (shape.requests.cpu ?? 0)),
  );
}

export function isOutweighed({ undone }: Backoff, cluster: Cluster): boolean {
  return undone !== undefined && loadOf(cluster) < OUTWEIGHED_AT_LOAD * undone.cpuMillis;
}

/** The claims that had to be launched after all for pods that this move evicted, each with its back-off. */
export function boughtBack(move: Move, disruptionView: DisruptionView): [Claim, Backoff][] {
  const { facts, view, cluster, successors, now } = disruptionView;
  return (successors.get(move.id) ?? []).flatMap((pod, index): [Claim, Backoff][] => {
    const own = launchedAfter(move, pod, view);
    const claim = own ?? (index === 0 ? refillAfter(move, disruptionView) : undefined);
    if (!claim || facts.moves.some(({ replacements }) => replacements.includes(claim.name))) return [];
    const needy = own ? `pod ${podId(pod)}` : 'its pods took the room of a buffer, which';
    const message = `Consolidating ${move.claims.join(', ')} was undone: ${needy} needed this new node.`;
    const undoings = move.undoings + 1;
    const until = now + waitAfter(undoings, NODE_BACKOFF);
    const undone = { workload: groupIdOf(pod), cpuMillis: loadOf(cluster), movedAt: move.startedAt };
    return [[claim, { reason: move.reason, message, at: now, until, failures: 0, undoings, undone }]];
  });
}

/** A claim that was launched for buffers during the move's drain, if no new pod but its own can have taken their room. */
function refillAfter(move: Move, { facts, view, cluster, successors }: DisruptionView): Claim | undefined {
  const { startedAt, committedAt = Number.POSITIVE_INFINITY, drainedAt = Number.POSITIVE_INFINITY } = move;
  const claim = facts.claims.find(
    (it) =>
      it.createdAt >= committedAt &&
      it.createdAt < drainedAt + REFILL_MS &&
      it.replaces.length === 0 &&
      isForBuffers(it),
  );
  if (!claim) return undefined;
  const moved = new Set([...successors.values()].flat());
  const isInPool = ({ nodeName = '' }: Pod): boolean =>
    (view.claimOf.get(nodeName)?.nodePool ?? claim.nodePool) === claim.nodePool;
  const hasGrown = cluster.pods.some(
    (pod) => pod.createdAt >= startedAt && isMovable(pod) && !moved.has(pod) && isInPool(pod),
  );
  return hasGrown ? undefined : claim;
}

/** The back-off after a later move has found its pods their places. If those include the workload's, it counts one less. */
export function afterSuccess(backoff: Backoff, disruptionView: DisruptionView): Backoff | undefined {
  const { facts, successors } = disruptionView;
  const { undone, undoings, at } = backoff;
  if (!undone || undoings === 0) return undefined;
  const successes = facts.moves.filter(
    (move) =>
      move.startedAt > Math.max(at, undone.succeededAt ?? 0) &&
      !isUnderWay(move, facts) &&
      successors.get(move.id)?.length &&
      successors.get(move.id)?.every(({ nodeName }) => nodeName !== undefined) &&
      boughtBack(move, disruptionView).length === 0,
  );
  const own = successes.find(({ evicted }) => evicted?.groups.includes(undone.workload));
  const success = own ?? (undone.succeededAt === undefined ? successes[0] : undefined);
  const lowered = own ? undoings - 1 : undoings;
  return success && { ...backoff, undoings: lowered, undone: { ...undone, succeededAt: success.startedAt } };
}

/** How often moves of these nodes, or lately of their workloads, were undone. */
export function undoingsOf(nodes: readonly ManagedNode[], disruptionView: DisruptionView): number {
  const workloads = new Set(nodes.flatMap(({ pods }) => pods.map(groupIdOf)));
  const ofWorkloads = recentBackoffs(disruptionView).filter(({ undone }) => workloads.has(undone?.workload ?? ''));
  const backoffs = [...nodes.flatMap(({ claim }) => claim.setback ?? []), ...ofWorkloads];
  return backoffs.reduce((most, { undoings }) => Math.max(most, undoings), 0);
}

export function workloadBlocker({ pods }: ManagedNode, disruptionView: DisruptionView): Blocker | undefined {
  const held = memo(heldWorkloads, disruptionView, () => findHeldWorkloads(disruptionView));
  const workloads = held.size > 0 ? memo(workloadsOfPods, pods, () => pods.map(groupIdOf)) : [];
  const index = workloads.findIndex((workload) => held.has(workload));
  const [pod, until] = [pods[index], held.get(workloads[index] ?? '')];
  if (!pod || until === undefined) return undefined;
  const message = `A pod like ${podId(pod)} needed a new node after it was moved, so none is moved until ${formatTime(until)}.`;
  return { reason: 'BackingOff', message, until };
}

/** The workloads whose pods are not to be moved now, each with the end of its back-off. */
function findHeldWorkloads(disruptionView: DisruptionView): Map<string, number> {
  const { cluster, now } = disruptionView;
  const held = new Map<string, number>();
  for (const backoff of recentBackoffs(disruptionView)) {
    const { at, undoings, undone } = backoff;
    const until = at + waitAfter(undoings, WORKLOAD_BACKOFF);
    if (!undone || undoings === 0 || until <= now || isOutweighed(backoff, cluster)) continue;
    held.set(undone.workload, Math.max(until, held.get(undone.workload) ?? 0));
  }
  return held;
}

/** By pool. Whatever undoes one move after another is no trait of one workload, and would go on to evict them all. */
export function poolBlockers({ facts, cluster, now }: DisruptionView): Map<string, Blocker> {
  const isUnanswered = ({ setback }: Claim): boolean =>
    setback?.undone !== undefined &&
    setback.undone.succeededAt === undefined &&
    now - setback.at < FORGOTTEN_AFTER_MS &&
    !isOutweighed(setback, cluster);
  const blockers = new Map<string, Blocker>();
  for (const [pool, claims] of groupBy(facts.claims.filter(isUnanswered), ({ nodePool }) => nodePool)) {
    // Moves that were started together count once.
    const rounds = new Set(claims.map(({ setback }) => setback?.undone?.movedAt)).size;
    const until = Math.max(...claims.map(({ setback }) => setback?.at ?? 0)) + waitAfter(rounds - 1, WORKLOAD_BACKOFF);
    if (rounds < 2 || until <= now) continue;
    const message = `The last ${rounds} moves in its pool each needed a new node after all, so the pool is not consolidated until ${formatTime(until)}.`;
    blockers.set(pool, { reason: 'BackingOff', message, until });
  }
  return blockers;
}

/** The back-offs of moves that were undone, until they are forgotten. */
function recentBackoffs({ facts, now }: DisruptionView): Backoff[] {
  return facts.claims.flatMap(({ setback }) =>
    setback?.undone && now - setback.at < FORGOTTEN_AFTER_MS ? setback : [],
  );
}
