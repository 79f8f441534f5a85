/** A pool's drift rollout starts with one node, and stops while new nodes do not become usable. */

import { podId } from '../../cluster/pods.ts';
import { isTrue, trueCondition } from '../../kubernetes/conditions.ts';
import { formatTime, MINUTE_MS } from '../../kubernetes/duration.ts';
import type { Condition } from '../../kubernetes/objects.ts';
import type { Pool } from '../../scheduling/model.ts';
import { type Claim, isLeaving } from '../../state/claim.ts';
import type { Blocker } from '../blockers.ts';
import { rolloutTarget } from '../drift.ts';
import { ailingSuccessor } from '../moves/aftermath.ts';
import { isUnderWay, type Move } from '../moves/move.ts';
import type { Survey } from '../survey.ts';

const CONDITION = 'NodesUpToDate';
const STOPPED = 'RolloutStopped';
/** A moved pod that is not Ready after this long is reported as the reason for a stop. */
const POD_START_MS = 5 * MINUTE_MS;

export function rolloutOf(survey: Survey, pool: Pool): NonNullable<Move['rollout']> & { readonly hold?: Blocker } {
  const nodePool = pool.manifest.metadata.name;
  const target = rolloutTarget(pool, survey.facts);
  const claims = survey.facts.claims.filter((claim) => claim.nodePool === nodePool);
  const failures = claims.flatMap(({ setback }) => (setback?.target === target ? [setback] : []));
  const [failure] = failures.sort((a, b) => b.until - a.until);
  const doubtedAt = Math.max(failure?.at ?? 0, ...claims.map(({ drift }) => drift?.since ?? 0));
  const canary = !claims.some((claim) => claim.createdAt >= doubtedAt && isUsable(claim, survey));
  if (failure && failure.until > survey.now && canary) {
    const message = `${failure.message} The next try is at ${formatTime(failure.until)}.`;
    return { nodePool, target, canary, hold: { reason: STOPPED, message, until: failure.until } };
  }
  const canaries = survey.facts.moves.filter(
    ({ rollout }) => rollout?.canary && rollout.nodePool === nodePool && rollout.target === target,
  );
  return { nodePool, target, canary, hold: canaries.map((move) => canaryHold(move, survey)).find(Boolean) };
}

/** Whether a canary's pods are still what the rest of its rollout is waiting for. */
export function isAwaitedCanary(move: Move, survey: Survey): boolean {
  const { rollout } = move;
  const waiting = survey.members.find(({ claim }) => claim.drift && claim.nodePool === rollout?.nodePool);
  if (!rollout?.canary || !waiting || rolloutTarget(waiting.pool, survey.facts) !== rollout.target) return false;
  return ailingSuccessor(move, survey) !== undefined;
}

/** `holds` is why each node stays, by name. */
export function rolloutCondition(survey: Survey, pool: Pool, holds: ReadonlyMap<string, Blocker>): Condition {
  const members = survey.members.filter((member) => member.pool === pool);
  const drifted = members.filter(({ claim }) => claim.drift);
  if (drifted.length === 0) return trueCondition(CONDITION);
  const leaving = drifted.filter(({ claim }) => isLeaving(claim)).length;
  const progress = `${drifted.length} of ${members.length} nodes are drifted, and ${leaving} being replaced.`;
  const unmet = (reason: string, cause = '') =>
    ({ type: CONDITION, status: 'False', reason, message: `${progress} ${cause}`.trim() }) as const;
  const { hold } = rolloutOf(survey, pool);
  if (hold?.reason === STOPPED) return unmet(STOPPED, hold.message);
  const blocked = drifted.find(({ node }) => holds.has(node.name))?.node.name;
  if (leaving > 0 || hold || !blocked) return unmet('RollingOut', hold?.message);
  return unmet('RolloutBlocked', `Node ${blocked} stays. ${holds.get(blocked)?.message}`);
}

function isUsable(claim: Claim, { view }: Survey): boolean {
  return !claim.drift && claim.initializedAt !== undefined && isTrue(view.nodeOf.get(claim.name)?.conditions, 'Ready');
}

function canaryHold(move: Move, survey: Survey): Blocker | undefined {
  const { now } = survey;
  const first = `the rollout's first node, ${move.claims.join(', ')}`;
  const pod = ailingSuccessor(move, survey);
  if (pod) {
    const reason = now - pod.createdAt > POD_START_MS ? STOPPED : 'AwaitingCanary';
    return { reason, message: `Pod ${podId(pod)} has not become Ready since it was moved from ${first}.` };
  }
  if (!isUnderWay(move, survey.facts)) return undefined;
  return { reason: 'AwaitingCanary', message: `The others wait for the replacement of ${first}.` };
}
