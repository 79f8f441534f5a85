/** The records of one machine, by any of its names. */

import type { Context } from '../../core/ports/context.ts';
import { type Filter, readTrail } from '../../core/store/audit-query.ts';
import type { AuditRecord } from '../../events/audit.ts';
import { wholeTrail } from './filter.ts';

type Subject = Pick<Filter, 'claim' | 'node' | 'instance'>;

/** Oldest first. A node's name comes round again with its address, so it means the latest machine that had it. */
export async function readStory(context: Context, name: string): Promise<AuditRecord[]> {
  for (const subject of [{ claim: name }, { node: name }, { instance: name }]) {
    for await (const { record } of trailOf(context, subject)) {
      return record.claimName ? readClaimStory(context, record.claimName) : [record];
    }
  }
  return [];
}

/** Oldest first, and of the latest claim of this name. */
export async function readClaimStory(context: Context, claim: string): Promise<AuditRecord[]> {
  const records: AuditRecord[] = [];
  for await (const { record } of trailOf(context, { claim })) {
    records.push(record);
    if (record.event === 'Created') break;
  }
  return records.reverse();
}

/** The stored decision that a record came from. */
export function decisionOf({ detail }: AuditRecord): string | undefined {
  return typeof detail?.decision === 'string' ? detail.decision : undefined;
}

function trailOf(context: Context, subject: Subject): ReturnType<typeof readTrail> {
  const { clock, settings } = context;
  return readTrail(context, { ...wholeTrail(clock.now(), settings.auditRetentionDays), ...subject });
}
