/** Turns the flags of `tenon audit` into a filter. */

import * as z from 'zod';
import { closestWord } from '../../core/base/spelling.ts';
import { DAY_MS, formatTime, HOUR_MS } from '../../core/base/time.ts';
import type { Key } from '../../core/ports/tables.ts';
import type { Filter, Span } from '../../core/store/audit-query.ts';
import { AUDIT_EVENTS } from '../../events/audit.ts';
import { withoutKind } from '../deployment/names.ts';
import { parseTime, pointInTime } from '../deployment/times.ts';
import { RefusedInput } from '../errors.ts';

const SUBJECT_FLAGS = ['pool', 'claim', 'node', 'instance', 'reason'] as const;

export type FilterFlags = Partial<Record<(typeof SUBJECT_FLAGS)[number] | 'event' | keyof Span | 'after', string>> & {
  readonly oldestFirst?: boolean;
};

/** DynamoDB deletes expired records some days late. */
const EXPIRY_LAG_DAYS = 7;
/** The caller's clock may be behind the functions'. */
const CLOCK_SKEW_MS = HOUR_MS;

const sortKey = z.string().refine((sk) => pointInTime.safeParse(sk.split('#')[0]).success);
const pageToken = z.tuple([z.string(), sortKey, z.number(), z.number(), z.boolean()]);

/** All the time that the table can hold records of. */
export function wholeTrail(now: number, retentionDays: number): Span {
  return { since: Math.max(0, now - (retentionDays + EXPIRY_LAG_DAYS) * DAY_MS), until: now + CLOCK_SKEW_MS };
}

export function filterOf(flags: FilterFlags, now: number, retentionDays: number): Filter {
  const subjects = SUBJECT_FLAGS.map((flag) => flags[flag] && withoutKind(flags[flag]));
  const blank = SUBJECT_FLAGS[subjects.indexOf('')];
  if (blank) throw new RefusedInput(`--${blank} is empty`, 'give it a value, or leave it out.');
  const [pool, claim, node, instance, reason] = subjects;
  const whole = wholeTrail(now, retentionDays);
  const end = flags.until === undefined ? undefined : parseTime('--until', flags.until, now);
  const byDefault = claim || node || instance ? whole.since : Math.min(now, end ?? now) - DAY_MS;
  const since = flags.since === undefined ? byDefault : parseTime('--since', flags.since, now);
  const until = end ?? whole.until;
  if (flags.since !== undefined && since >= Math.min(until, whole.until)) {
    const cause = since >= whole.until ? 'is in the future' : 'is not before --until';
    throw new RefusedInput(
      `--since ${flags.since} ${cause}`,
      'a duration counts back from now: --since 2h --until 1h.',
    );
  }
  if (until <= whole.since) {
    const summary = `--until ${flags.until} is before the oldest record, as auditRetentionDays is ${retentionDays}`;
    throw new RefusedInput(summary, 'choose a later time.');
  }
  const page = flags.after === undefined ? { since, until, oldestFirst: flags.oldestFirst } : readToken(flags.after);
  const within = (time: number) => Math.min(whole.until, Math.max(whole.since, time));
  const span = { since: within(page.since), until: within(page.until) };
  return { pool, claim, node, instance, reason, event: eventOf(flags.event), ...page, ...span };
}

/** As in "with pool … from … to …", so that a mistyped name or a short span can be seen. */
export function describeFilter(filter: Filter, now: number): string {
  const named = [...SUBJECT_FLAGS, 'event' as const].filter((flag) => filter[flag] !== undefined);
  const conditions = named.map((flag) => `${flag} "${filter[flag]}"`).join(' and ');
  const span = `from ${formatTime(filter.since)} to ${filter.until >= now ? 'now' : formatTime(filter.until)}`;
  return conditions ? `with ${conditions} ${span}` : span;
}

/** It holds the span, which a duration would otherwise move between one page and the next. */
export function tokenAfter({ pk, sk }: Key, { since, until, oldestFirst = false }: Filter): string {
  return Buffer.from(JSON.stringify([pk, sk, since, until, oldestFirst])).toString('base64url');
}

function readToken(token: string): Pick<Filter, 'after' | 'since' | 'until' | 'oldestFirst'> {
  try {
    const [pk, sk, since, until, oldestFirst] = pageToken.parse(JSON.parse(Buffer.from(token, 'base64url').toString()));
    return { after: { pk, sk }, since, until, oldestFirst };
  } catch {
    throw new RefusedInput('--after is not a token from tenon audit', 'copy the whole token that ended the last page.');
  }
}

function eventOf(given: string | undefined): string | undefined {
  if (given === undefined) return undefined;
  const event = AUDIT_EVENTS.find((known) => known.toLowerCase() === given.toLowerCase());
  if (event) return event;
  const meant = closestWord(given, AUDIT_EVENTS);
  const fix = meant ? `did you mean "${meant}"?` : `use one of ${AUDIT_EVENTS.join(', ')}.`;
  throw new RefusedInput(`there is no event "${given}"`, fix);
}
