/** When the passing of time alone could next change a decision. */

import { SECOND_MS } from '../kubernetes/duration.ts';
import { nextBudgetChange } from './budgets.ts';
import type { Decision } from './decide.ts';
import { consolidatableTime } from './marks.ts';
import { decideRepairs } from './methods/repair.ts';
import { gracefulExpiryTime } from './methods/replacement.ts';
import { hasWaitingDrain } from './moves/drains.ts';
import type { Survey } from './survey.ts';

/** These end without any change in the cluster, and so without a wake. */
const POLLED_REASONS = ['Nominated', 'NoNodeClaim', 'UnknownPrice'];
const POLL_MS = 30 * SECOND_MS;

export function nextChange(survey: Survey, { holds }: Decision): number {
  const { view, members, now } = survey;
  const times = [
    ...view.pools.map(({ manifest }) => nextBudgetChange(manifest, now)),
    ...members.flatMap((member) => [consolidatableTime(member), gracefulExpiryTime(member.claim, member.pool)]),
    hasWaitingDrain(survey) ? now + POLL_MS : undefined,
    ...decideRepairs(survey).map(({ dueAt }) => dueAt),
    ...[...holds.values()].map(({ reason, until }) => (POLLED_REASONS.includes(reason) ? now + POLL_MS : until)),
  ];
  return times.reduce<number>(
    (first, time = 0) => (time > now ? Math.min(first, time) : first),
    Number.POSITIVE_INFINITY,
  );
}
