/** In shadow mode tenon only records what it would do. */

import { digest } from '../base/digest.ts';
import { DAY_MS } from '../base/time.ts';
import type { AuditEntry } from '../model/claim.ts';
import type { ClaimRequest } from '../model/claim-parts.ts';
import type { Context } from '../ports/context.ts';
import { recordAudit } from './audit.ts';
import { encodeItem, expiry } from './items.ts';

/** Records an intention once, however many passes come to it, until its marker expires after a day or so. */
export async function recordIntention(
  context: Context,
  subject: unknown,
  entry: AuditEntry & { readonly nodePool?: string },
): Promise<void> {
  const key = { pk: `SHADOW#${digest([entry.event, subject])}`, sk: 'SEEN' };
  if (await context.tables.get('state', key)) return;
  const item = encodeItem(key, { revision: 1, expiresAt: expiry(context.clock.now() + DAY_MS) });
  await recordAudit(context, entry, [{ table: 'state', kind: 'put', item, ifRevision: 0 }]);
}

export async function recordWouldLaunch(context: Context, requests: readonly ClaimRequest[]): Promise<void> {
  for (const { node, cause } of requests) {
    const [best] = node.options;
    const detail = { instanceType: best?.instanceType, ...best?.offerings[0], podCount: node.pods.length };
    const pods = node.pods.map(({ uid }) => uid).sort();
    await recordIntention(context, pods, { event: 'WouldLaunch', ...cause, nodePool: node.nodePool, detail });
  }
}
