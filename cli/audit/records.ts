/** Lists audit records, a page at a time. */

import { type Entry, type Filter, readTrail } from '../../core/store/audit-query.ts';
import type { Reader } from '../../core/store/items.ts';
import type { AuditRecord } from '../../events/audit.ts';
import { toSeconds } from '../deployment/times.ts';
import { alignColumns } from '../terminal.ts';
import { tokenAfter } from './filter.ts';

export const RECORD_COLUMNS = [
  'at',
  'event',
  'reason',
  'nodePool',
  'claimName',
  'nodeName',
  'instanceId',
  'instanceType',
  'zone',
  'capacityType',
  'price',
  'message',
  'detail',
] as const satisfies readonly (keyof AuditRecord)[];

/** Hands over each record as it is read. Gives the next page's token, if there are more than `limit`. */
export async function listRecords(
  reader: Reader,
  filter: Filter,
  limit: number,
  take: (record: AuditRecord) => void,
): Promise<string | undefined> {
  let count = 0;
  let last: Entry | undefined;
  for await (const entry of readTrail(reader, filter)) {
    if (last && count >= limit) return tokenAfter(last.key, filter);
    take(entry.record);
    last = entry;
    count++;
  }
  return undefined;
}

export function recordsText(records: readonly AuditRecord[]): string[] {
  const rows = records.map(({ at, event, reason, nodePool, claimName, instanceType, message }) => [
    toSeconds(at),
    event,
    reason,
    claimName ?? (nodePool ? `(pool ${nodePool})` : '(cluster)'),
    instanceType ?? '-',
    message,
  ]);
  return alignColumns([['TIME', 'EVENT', 'REASON', 'CLAIM', 'TYPE', 'MESSAGE'], ...rows]);
}
