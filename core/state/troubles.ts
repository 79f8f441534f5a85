/**
 * Lasting faults that need an operator. Whichever workflow meets one reports it here, and it then shows in the pool's
 * conditions, `tenon status`, `tenon explain`, `tenon doctor` and the `Trouble` alarm.
 */

import type { Context } from '../context.ts';
import type { Key, Tables } from '../ports/tables.ts';
import type { Cause } from './claim.ts';
import { decodeItem, encodeItem, expiry, readItem, readPartition } from './items.ts';

const PARTITION = 'TROUBLE';

/** There is one trouble for each reason and pool. One without a pool concerns the whole deployment. */
export interface TroubleId {
  readonly reason: string;
  readonly nodePool?: string;
}

export interface TroubleReport extends Cause, TroubleId {
  /** What the operator should do, in lower case and without a full stop. */
  readonly fix: string;
}

export interface Trouble extends TroubleReport {
  readonly since: number;
  readonly until: number;
}

const keyOf = ({ reason, nodePool = '' }: TroubleId): Key => ({ pk: PARTITION, sk: `${nodePool}#${reason}` });

export function describeTrouble({ nodePool, message, fix }: TroubleReport): string {
  return `${nodePool ? `NodePool ${nodePool}: ` : ''}${message} Fix: ${fix}.`;
}

export async function readTroubles(tables: Tables, now: number): Promise<Trouble[]> {
  return (await readPartition(tables, PARTITION)).map(decodeItem<Trouble>).filter(({ until }) => until > now);
}

/** It lapses within `lastsMs`, and no sooner than half that, unless it is reported again. Repeats rarely write. */
export async function reportTrouble({ tables, clock }: Context, report: TroubleReport, lastsMs: number): Promise<void> {
  const now = clock.now();
  const stored = await readItem<Trouble>(tables, keyOf(report));
  if (stored?.message === report.message && stored.until > now + lastsMs / 2) return;
  const since = stored && stored.until > now ? stored.since : now;
  const fields = { ...report, since, until: now + lastsMs, expiresAt: expiry(now + lastsMs) };
  await tables.write([{ table: 'state', kind: 'put', item: encodeItem(keyOf(report), fields) }]);
}

export async function clearTrouble({ tables }: Context, id: TroubleId): Promise<void> {
  if (await readItem(tables, keyOf(id))) await tables.write([{ table: 'state', kind: 'delete', key: keyOf(id) }]);
}
