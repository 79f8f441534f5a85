/** The state item that says which catalog is in the bucket, and how each part's refreshes have gone. */

import { DAY_MS } from '../base/time.ts';
import type { CatalogPart } from '../model/catalog.ts';
import type { Context } from '../ports/context.ts';
import type { Tables } from '../ports/tables.ts';
import { encodeItem, readItem } from './items.ts';

const KEY = { pk: 'CATALOG', sk: 'REFRESH' };
export const CATALOG_STALE_AFTER_MS = DAY_MS;

export interface PartRecord {
  readonly dueAt: number;
  readonly refreshedAt?: number;
  /** Attempts since the last success. */
  readonly failures: number;
  readonly error?: string;
}

export interface RefreshRecord {
  readonly revision: number;
  readonly firstTriedAt: number;
  /** Of the stored catalog. Absent until there is one. */
  readonly digest?: string;
  readonly parts: Readonly<Partial<Record<CatalogPart, PartRecord>>>;
}

export function readRefreshRecord(tables: Tables): Promise<RefreshRecord | undefined> {
  return readItem<RefreshRecord>(tables, KEY);
}

/** Gives the record as stored, or undefined if another refresh has written since this one was read. */
export async function saveRefreshRecord(tables: Tables, record: RefreshRecord): Promise<RefreshRecord | undefined> {
  const next = { ...record, revision: record.revision + 1 };
  const outcome = await tables.write([
    { table: 'state', kind: 'put', item: encodeItem(KEY, next), ifRevision: record.revision },
  ]);
  return outcome === 'written' ? next : undefined;
}

export interface CatalogStatus {
  readonly source: 'bundled' | 'aws';
  /** Of the part longest without a refresh. One that never had any counts from the first attempt. */
  readonly ageMs: number;
  readonly stale: boolean;
  /** A line for each part whose last refresh failed. */
  readonly problems: readonly string[];
}

export async function catalogStatus({ tables, clock }: Pick<Context, 'tables' | 'clock'>): Promise<CatalogStatus> {
  const now = clock.now();
  const { digest, firstTriedAt = now, parts = {} } = (await readRefreshRecord(tables)) ?? {};
  const records: [string, PartRecord][] = Object.entries(parts);
  const ageMs = Math.max(0, ...records.map(([, { refreshedAt }]) => now - (refreshedAt ?? firstTriedAt)));
  const problems = records.flatMap(([part, { error, refreshedAt }]) =>
    error === undefined ? [] : [`${part} (last refreshed: ${describeTime(refreshedAt)}): ${error}`],
  );
  return { source: digest ? 'aws' : 'bundled', ageMs, stale: ageMs > CATALOG_STALE_AFTER_MS, problems };
}

export function describeTime(refreshedAt: number | undefined): string {
  return refreshedAt === undefined ? 'never' : new Date(refreshedAt).toISOString();
}
