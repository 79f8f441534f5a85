/** How the commands that read a deployment read and write times. */

import * as z from 'zod';
import { DAY_MS, formatDuration, HOUR_MS, MINUTE_MS, parseDuration } from '../../core/base/time.ts';
import { RefusedInput } from '../errors.ts';

export const pointInTime = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

/** At most two units, as in `kubectl get`. */
export function formatAge(ms: number): string {
  if (ms < HOUR_MS) return formatDuration(ms);
  if (ms < DAY_MS) return formatDuration(ms - (ms % MINUTE_MS));
  const hours = Math.floor((ms % DAY_MS) / HOUR_MS);
  return `${Math.floor(ms / DAY_MS)}d${hours > 0 ? `${hours}h` : ''}`;
}

export function toSeconds(timestamp: string): string {
  return timestamp.replace(/\.\d+Z$/, 'Z');
}

/** Reads the value of a flag such as `--since`: how long ago, a date or a time. */
export function parseTime(flag: string, given: string, now: number): number {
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
