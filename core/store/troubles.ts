/**
 * Lasting faults that need an operator. Whichever controller meets one reports it here, and it then shows in the pool's
 * conditions, `tenon status`, `tenon explain`, `tenon doctor` and the `Trouble` alarm.
 */

import { launchTroubles } from '../decide/provisioning/launch-troubles.ts';
import type { FailedLaunch } from '../model/failed-launch.ts';
import type { Trouble, TroubleId, TroubleReport } from '../model/trouble.ts';
import type { Context } from '../ports/context.ts';
import type { Key } from '../ports/tables.ts';
import { expiry, ItemKind, type Reader } from './items.ts';
import { causeFields, object, text, time } from './schemas.ts';

const PARTITION = 'TROUBLE';

const TROUBLE = new ItemKind({
  name: 'trouble',
  format: 1,
  schema: object<Trouble>({ ...causeFields, nodePool: text.optional(), fix: text, since: time, until: time }),
});

const keyOf = ({ reason, nodePool = '' }: TroubleId): Key => ({ pk: PARTITION, sk: `${nodePool}#${reason}` });

export async function readTroubles(reader: Reader, now: number): Promise<Trouble[]> {
  return (await TROUBLE.listOrSkip(reader, PARTITION)).filter(({ until }) => until > now);
}

/** It lapses within `lastsMs`, and no sooner than half that, unless it is reported again. Repeats rarely write. */
export async function reportTrouble(
  { tables, clock, log }: Context,
  report: TroubleReport,
  lastsMs: number,
): Promise<void> {
  const now = clock.now();
  const stored = await TROUBLE.getOrSkip({ tables, log }, keyOf(report));
  if (stored?.message === report.message && stored.until > now + lastsMs / 2) return;
  const since = stored && stored.until > now ? stored.since : now;
  const fields = { ...report, since, until: now + lastsMs, expiresAt: expiry(now + lastsMs) };
  await tables.write([TROUBLE.put(keyOf(report), fields)]);
}

export async function clearTrouble({ tables }: Context, id: TroubleId): Promise<void> {
  if (await tables.get('state', keyOf(id))) await tables.write([{ table: 'state', kind: 'delete', key: keyOf(id) }]);
}

/** Those that controllers have reported, and those of failing launches. */
export async function readAllTroubles(
  reader: Reader,
  failures: readonly FailedLaunch[],
  now: number,
): Promise<Trouble[]> {
  return [...launchTroubles(failures, now), ...(await readTroubles(reader, now))];
}
