/** Turns the flags of `tenon audit` into a filter. */

import * as z from 'zod';
import { DAY_MS, HOUR_MS, parseDuration } from '../../core/kubernetes/duration.ts';
import { closestWord } from '../../core/manifests/spelling.ts';
import type { Key } from '../../core/ports/tables.ts';
import { AUDIT_EVENTS } from '../../events/audit.ts';
import { RefusedInput } from '../errors.ts';
import type { Filter, Span } from './query.ts';

const SUBJECT_FLAGS = ['pool', 'claim', 'node', 'instance', 'reason'] as const;

export type FilterFlags = Partial<Record<(typeof SUBJECT_FLAGS)[number] | 'event' | keyof Span | 'after', string>> & {
  readonly oldestFirst?: boolean;
};

/** DynamoDB deletes expired records some days late. */
const EXPIRY_LAG_DAYS = 7;
/** The caller's clock may be behind the functions'. */
const CLOCK_SKEW_MS = HOUR_MS;

const pointInTime = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);
const sortKey = z.string().refine((sk) => pointInTime.safeParse(sk.split('#')[0]).success);
const pageToken = z.tuple([z.string(), sortKey, z.number(), z.number(), z.boolean()]);

/** All the time that the table can hold records of. */
export function wholeTrail(now: number, retentionDays: number): Span {
  return { since: Math.max(0, now - (retentionDays + EXPIRY_LAG_DAYS) * DAY_MS), until: now + CLOCK_SKEW_MS };
}

export function filterOf(flags: FilterFlags, now: number, retentionDays: number): Filter {
  const blank = SUBJECT_FLAGS.find((flag) => flags[flag]?.trim() === '');
  if (blank) throw new RefusedInput(`--${blank} is empty`, 'give it a value, or leave it out.');
  const [pool, claim, node, instance, reason] = SUBJECT_FLAGS.map((flag) => flags[flag]?.trim());
  const whole = wholeTrail(now, retentionDays);
  const end = flags.until === undefined ? undefined : parseTime('--until', flags.until, now);
  const byDefault = claim || node || instance ? whole.since : Math.min(now, end ?? now) - DAY_MS;
  const since = flags.since === undefined ? byDefault : parseTime('--since', flags.since, now);
  const until = end ?? whole.until;
  if (flags.since !== undefined && since >= until) {
    const cause = end === undefined ? 'is in the future' : 'is not before --until';
    throw new RefusedInput(
      `--since ${flags.since} ${cause}`,
      'a duration counts back from now: --since 2h --until 1h.',
    );
  }
  const page = flags.after === undefined ? { since, until, oldestFirst: flags.oldestFirst } : readToken(flags.after);
  const within = (time: number) => Math.min(whole.until, Math.max(whole.since, time));
  const span = { since: within(page.since), until: within(page.until) };
  return { pool, claim, node, instance, reason, event: eventOf(flags.event), ...page, ...span };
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

function parseTime(flag: string, given: string, now: number): number {
  const text = given.trim();
  if (text === 'now') return now;
  const time = text.toUpperCase().replace(' ', 'T');
  // RFC 3339 needs the seconds, and people leave them out.
  const withSeconds = time.replace(/(T\d\d:\d\d)(?!:)/, '$1:00');
  if (pointInTime.safeParse(withSeconds).success) return Date.parse(withSeconds);
  if (pointInTime.safeParse(`${withSeconds}Z`).success) {
    throw new RefusedInput(
      `${flag} ${given} has no time zone`,
      `write ${time}Z for UTC, or add an offset such as +02:00.`,
    );
  }
  const ago = parseDuration(text.replace(/^(\d+(?:\.\d+)?)d/, (_, days) => `${Number(days) * 24}h`));
  if (ago !== undefined && ago >= 0) return now - Math.round(ago);
  throw new RefusedInput(
    `${flag} "${given}" is not a time`,
    'write how long ago (90m, 36h, 7d), a date in UTC (2026-07-01) or a time (2026-07-01T09:00Z).',
  );
}

function eventOf(given: string | undefined): string | undefined {
  if (given === undefined) return undefined;
  const event = AUDIT_EVENTS.find((known) => known.toLowerCase() === given.toLowerCase());
  if (event) return event;
  const meant = closestWord(given, AUDIT_EVENTS);
  const fix = meant ? `did you mean "${meant}"?` : `use one of ${AUDIT_EVENTS.join(', ')}.`;
  throw new RefusedInput(`there is no event "${given}"`, fix);
}
