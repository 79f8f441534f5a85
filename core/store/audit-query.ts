/** Reads the audit trail by key conditions alone, so the work grows with the records asked for and not with the table. */

import type { AuditRecord } from '../../events/audit.ts';
import { compareText } from '../base/collections.ts';
import { DAY_MS } from '../base/time.ts';
import type { Cancellation, Move } from '../model/move.ts';
import type { Item, Key, Query, Tables } from '../ports/tables.ts';
import { AUDIT_RECORD, claimPartition } from './audit.ts';
import type { Reader } from './items.ts';

/** Milliseconds since the epoch: from `since`, up to but not including `until`. */
export interface Span {
  readonly since: number;
  readonly until: number;
}

export interface Filter extends Span {
  readonly pool?: string;
  readonly claim?: string;
  readonly node?: string;
  readonly instance?: string;
  readonly reason?: string;
  readonly event?: string;
  readonly oldestFirst?: boolean;
  /** The last record of the page before. */
  readonly after?: Key;
}

export interface Entry {
  readonly key: Key;
  readonly record: AuditRecord;
}

/** Fetches pages only as they are needed. A malformed record is skipped, with a warning. */
export async function* readTrail({ tables, log }: Reader, filter: Filter): AsyncGenerator<Entry> {
  const direction = filter.oldestFirst ? 1 : -1;
  const compare = (a: Key, b: Key) => direction * (compareText(a.sk, b.sk) || compareText(a.pk, b.pk));
  for (const query of queriesFor(filter)) {
    for await (const items of withTiesTogether(tables.query(query))) {
      for (const item of items.sort(compare)) {
        const record = AUDIT_RECORD.decodeOrSkip(withoutTableAttributes(item), log);
        const isNew = !filter.after || compare(item, filter.after) > 0;
        if (record && isNew && matches(record, filter)) yield { key: { pk: item.pk, sk: item.sk }, record };
      }
    }
  }
}

function withoutTableAttributes({ day, expiresAt, ...item }: Item): Item {
  return item;
}

/** The narrowest partition that the filter names or, failing that, each day's. */
function queriesFor({ since, until, claim, instance, node, pool, oldestFirst, after }: Filter): Query[] {
  // A sort key goes on after its time, so it is above `from` and `to` of that very millisecond.
  const from = after && oldestFirst ? after.sk : new Date(since).toISOString();
  const to = after && !oldestFirst ? after.sk : new Date(until).toISOString();
  const range = { table: 'audit', from, to, descending: !oldestFirst } as const;
  if (claim) return [{ ...range, partition: claimPartition(claim) }];
  if (instance) return [{ ...range, index: 'byInstance', partition: instance }];
  if (node) return [{ ...range, index: 'byNode', partition: node }];
  if (pool) return [{ ...range, index: 'byNodePool', partition: pool }];
  const days: Query[] = [];
  for (let day = Date.parse(from.slice(0, 10)); day <= Date.parse(to.slice(0, 10)); day += DAY_MS) {
    days.push({ ...range, index: 'byDay', partition: new Date(day).toISOString().slice(0, 10) });
  }
  return oldestFirst ? days : days.reverse();
}

/** Claims that commit together share a sort key, and an index gives them in no set order, even across its pages. */
async function* withTiesTogether(pages: AsyncIterable<readonly Item[]>): AsyncGenerator<Item[]> {
  let held: Item[] = [];
  for await (const page of pages) {
    const items = [...held, ...page];
    const lastKey = items.at(-1)?.sk;
    held = items.filter(({ sk }) => sk === lastKey);
    yield items.slice(0, items.length - held.length);
  }
  yield held;
}

function matches(record: AuditRecord, { pool, node, instance, reason, event }: Filter): boolean {
  const pairs = [
    [pool, record.nodePool],
    [node, record.nodeName],
    [instance, record.instanceId],
    [reason?.toLowerCase(), record.reason.toLowerCase()],
    [event, record.event],
  ];
  return pairs.every(([wanted, found]) => wanted === undefined || wanted === found);
}

/** A restored table may hold a move that was since called off, and whose share of the budget has gone to another. */
export async function earlierCancellation(tables: Tables, { id, claims }: Move): Promise<Cancellation | undefined> {
  for (const name of claims) {
    for await (const page of tables.query({ table: 'audit', partition: claimPartition(name), descending: true })) {
      const cancellations = page.filter(({ event }) => event === 'MoveCancelled');
      const record = cancellations.map((item) => AUDIT_RECORD.decode(item)).find(({ detail }) => detail?.move === id);
      if (record) return { reason: record.reason, message: record.message };
    }
  }
  return undefined;
}

/** A claim that has been removed leaves its cause only in the audit trail. */
export async function lastAuditMessage({ tables, log }: Reader, claimName: string): Promise<string> {
  const partition = claimPartition(claimName);
  for await (const [last] of tables.query({ table: 'audit', partition, descending: true })) {
    if (last) return AUDIT_RECORD.decodeOrSkip(last, log)?.message ?? '';
  }
  return '';
}
