/** Why a node is no candidate for a move, before budgets and prices are looked at. */

import type { Pod } from '../cluster/model.ts';
import { durationOrNever, formatTime } from '../kubernetes/duration.ts';
import { heldPods } from '../provisioning/departures.ts';
import { type Blocker, blockerOf, podsOn, type Waivers } from './blockers.ts';
import { poolHold } from './candidates.ts';
import { consolidatableTime } from './marks.ts';
import type { MoveReason } from './moves/move.ts';
import { canSurge } from './moves/surge-rules.ts';
import type { Member, Survey } from './survey.ts';

export function holdOf(survey: Survey, member: Member, reason: MoveReason): Blocker | undefined {
  const { cluster, now } = survey;
  const waivers: Waivers = {
    pods: passesOverPods(member, reason),
    budget: (pod, { minAvailable }) => minAvailable === 1 && canSurge(survey, member, pod),
  };
  return (
    (reason === 'Empty' || reason === 'Underutilized' ? quietHold(member, now) : undefined) ??
    blockerOf(cluster, member.node, now, waivers) ??
    setbackHold(member, reason, now) ??
    landingHold(survey, member)
  );
}

/** As in Karpenter, a `terminationGracePeriod` lets drift start, since the drain is then sure to end. */
export function passesOverPods({ claim }: Pick<Member, 'claim'>, reason: MoveReason): boolean {
  return reason === 'Drifted' && claim.spec.terminationGracePeriod !== undefined;
}

/** The pods that such a drain would have to wait for, if it began now. */
export function podsThatStay(survey: Survey, member: Member, reason: MoveReason): Pod[] {
  return heldByDrain(survey, member, reason).filter((pod) => !canSurge(survey, member, pod));
}

/** The same, with no regard to surges. */
export function heldByDrain(
  { cluster, now }: Pick<Survey, 'cluster' | 'now'>,
  { claim, node }: Pick<Member, 'claim' | 'node'>,
  reason: MoveReason,
): Pod[] {
  if (!passesOverPods({ claim }, reason)) return [];
  return heldPods(podsOn(cluster, node.name), cluster, now, now + durationOrNever(claim.spec.terminationGracePeriod));
}

function quietHold(member: Member, now: number): Blocker | undefined {
  const until = consolidatableTime(member);
  if (until <= now) return undefined;
  const { consolidateAfter } = member.pool.manifest.spec.disruption;
  // No time is given, or a busy node's stored reason would change with every pod.
  const message = `Its pool's consolidateAfter is ${consolidateAfter}, and a pod came or went more lately than that.`;
  return poolHold(member.pool) ?? { reason: 'ConsolidateAfter', message, until };
}

function setbackHold({ claim: { setback } }: Member, reason: MoveReason, now: number): Blocker | undefined {
  // One with a target holds the whole rollout, and only while that target lasts.
  if (setback?.reason !== reason || setback.until <= now || setback.target) return undefined;
  const { message, until } = setback;
  return { reason: 'BackingOff', message: `${message} It is left alone until ${formatTime(until)}.`, until };
}

function landingHold(survey: Survey, { node }: Member): Blocker | undefined {
  if (!survey.landing().has(node.name)) return undefined;
  return { reason: 'Nominated', message: 'Pods are about to be scheduled to it.' };
}
