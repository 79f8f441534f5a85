/**
 * Replaces nodes that no longer match their pool or class. A pool's rollout starts with one node, the canary, and stops
 * while new nodes do not become usable.
 */

import { isTrue, trueCondition } from '../../apis/kubernetes/conditions.ts';
import type { Condition } from '../../apis/kubernetes/objects.ts';
import { formatTime, MINUTE_MS } from '../../base/time.ts';
import { type Cause, type Claim, isLeaving } from '../../model/claim.ts';
import { podId } from '../../model/cluster/pods.ts';
import { isUnderWay, type Move } from '../../model/move.ts';
import type { Pool } from '../../model/plan.ts';
import { FAILED_MOVE_BACKOFF } from '../disruption/backoff.ts';
import type { Blocker } from '../disruption/blockers.ts';
import type { DisruptionView, ManagedNode } from '../disruption/disruption-view.ts';
import { driftOf, rolloutTarget } from '../disruption/drift.ts';
import { unreadySuccessor } from '../disruption/evicted-pods.ts';
import { validateWithPlanner } from '../disruption/fit.ts';
import type { DisruptionMethod, Need, Rollout } from '../disruption/method.ts';
import { isInDoubt } from '../provisioning/launch-outcomes.ts';
import { decideReplacement, reviseReplacements } from './replacement.ts';

const CONDITION = 'NodesUpToDate';
const STOPPED = 'RolloutStopped';
/** A moved pod that is not Ready after this long is reported as the reason for a stop. */
const POD_START_MS = 5 * MINUTE_MS;
/** Marks of one reason that follow each other within this time are taken to be for one change. */
const MARKING_GAP_MS = MINUTE_MS;

export const drift: DisruptionMethod = {
  reason: 'Drifted',
  budgetReason: 'Drifted',
  decide: decideReplacement,
  revise: reviseReplacements,
  validate: validateWithPlanner,
  backoff: FAILED_MOVE_BACKOFF,
  isEventual: true,
  obsolete,
  replacement: { needOf, rolloutOf },
};

function needOf({ claim }: ManagedNode): Need | undefined {
  return claim.drift && { message: `${claim.drift.reason}: ${claim.drift.message}`, since: claim.drift.since };
}

function obsolete(claims: readonly Claim[]): Cause | undefined {
  if (claims.some((claim) => claim.drift)) return undefined;
  return { reason: 'NoLongerDrifted', message: 'The node matches its pool and class again.' };
}

function rolloutOf(disruptionView: DisruptionView, pool: Pool): Rollout {
  const nodePool = pool.manifest.metadata.name;
  const target = rolloutTarget(pool, disruptionView.facts);
  const claims = disruptionView.facts.claims.filter((claim) => claim.nodePool === nodePool);
  const failures = claims.flatMap(({ setback }) => (setback?.target === target ? [setback] : []));
  const [failure] = failures.sort((a, b) => b.until - a.until);
  // Only a node launched since the last change or failure shows that the pool's new nodes work.
  const provenAfter = Math.max(failure?.at ?? 0, lastDriftTime(claims));
  const isProof = (claim: Claim): boolean =>
    claim.createdAt >= provenAfter && isUsable(claim, disruptionView) && !driftOf(claim, pool, disruptionView.facts);
  const canary = !claims.some(isProof);
  if (failure && failure.until > disruptionView.now && canary) {
    const message = `${failure.message} The next try is at ${formatTime(failure.until)}.`;
    return { nodePool, target, canary, blocker: { reason: STOPPED, message, until: failure.until } };
  }
  const canaries = disruptionView.facts.moves.filter(
    ({ rollout }) => rollout?.canary && rollout.nodePool === nodePool && rollout.target === target,
  );
  return {
    nodePool,
    target,
    canary,
    blocker: canaries.map((move) => canaryBlocker(move, disruptionView)).find(Boolean),
  };
}

/**
 * When the latest change was first noticed: in a large pool, its marks are made over a minute or two. It is never before
 * the launch of a node that has drifted, as the change came after that.
 */
function lastDriftTime(claims: readonly Claim[]): number {
  const marks = claims.flatMap(({ drift }) => drift ?? []).sort((a, b) => b.since - a.since);
  const first = marks.find(({ reason, since }, index) => {
    const earlier = marks[index + 1];
    return earlier?.reason !== reason || since - earlier.since > MARKING_GAP_MS;
  });
  return Math.max(first?.since ?? 0, ...claims.map(({ drift, createdAt }) => (drift ? createdAt : 0)));
}

export function isRolloutStopped(disruptionView: DisruptionView, pool: Pool): boolean {
  return rolloutOf(disruptionView, pool).blocker?.reason === STOPPED;
}

/** Whether a canary's pods are still what the rest of its rollout is waiting for. */
export function isAwaitedCanary(move: Move, disruptionView: DisruptionView): boolean {
  const { rollout } = move;
  const waiting = disruptionView.managedNodes.find(({ claim }) => claim.drift && claim.nodePool === rollout?.nodePool);
  if (!rollout?.canary || !waiting || rolloutTarget(waiting.pool, disruptionView.facts) !== rollout.target)
    return false;
  return unreadySuccessor(move, disruptionView) !== undefined;
}

/** The pool's `NodesUpToDate` condition. `blockers` is by node name. */
export function rolloutCondition(
  disruptionView: DisruptionView,
  pool: Pool,
  blockers: ReadonlyMap<string, Blocker>,
): Condition {
  const managedNodes = disruptionView.managedNodes.filter((managed) => managed.pool === pool);
  const drifted = managedNodes.filter(({ claim }) => claim.drift);
  if (drifted.length === 0) return trueCondition(CONDITION);
  const leaving = drifted.filter(({ claim }) => isLeaving(claim)).length;
  const progress = `${drifted.length} of ${managedNodes.length} nodes are drifted, and ${leaving} being replaced.`;
  const unmet = (reason: string, cause = '') =>
    ({ type: CONDITION, status: 'False', reason, message: `${progress} ${cause}`.trim() }) as const;
  const { blocker } = rolloutOf(disruptionView, pool);
  if (blocker?.reason === STOPPED) return unmet(STOPPED, blocker.message);
  const blocked = drifted.find(({ node }) => blockers.has(node.name))?.node.name;
  if (leaving > 0 || blocker || !blocked) return unmet('RollingOut', blocker?.message);
  return unmet('RolloutBlocked', `Node ${blocked} stays. ${blockers.get(blocked)?.message}`);
}

function isUsable(claim: Claim, { view, cluster }: DisruptionView): boolean {
  const node = view.nodeOf.get(claim.name);
  if (!node || claim.drift || claim.initializedAt === undefined || !isTrue(node.conditions, 'Ready')) return false;
  return !isInDoubt(claim, node, cluster) && !view.failures.some(({ claimName }) => claimName === claim.name);
}

function canaryBlocker(move: Move, disruptionView: DisruptionView): Blocker | undefined {
  const { now } = disruptionView;
  const first = `the rollout's first node, ${move.claims.join(', ')}`;
  const pod = unreadySuccessor(move, disruptionView);
  if (pod) {
    const reason = now - pod.createdAt > POD_START_MS ? STOPPED : 'AwaitingCanary';
    return { reason, message: `Pod ${podId(pod)} has not become Ready since it was moved from ${first}.` };
  }
  if (!isUnderWay(move, disruptionView.facts)) return undefined;
  return { reason: 'AwaitingCanary', message: `The others wait for the replacement of ${first}.` };
}
