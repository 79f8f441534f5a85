/** Two autoscalers on one cluster terminate each other's instances, so beside Karpenter tenon only watches. */

import type { Cluster, KarpenterSign } from '../cluster/model.ts';
import type { Context } from '../context.ts';
import { MINUTE_MS } from '../kubernetes/duration.ts';
import type { Tables } from '../ports/tables.ts';
import { recordAudit } from '../state/audit.ts';
import { encodeItem, readItem } from '../state/items.ts';

const KEY = { pk: 'CLUSTER', sk: 'OWNERSHIP' };
/** Karpenter renews every few seconds, and the relay rounds that time down to the minute. */
const LIVE_LEASE_MS = 2 * MINUTE_MS;

export interface Ownership {
  readonly mode: 'active' | 'shadow';
  readonly cause: string;
  readonly since: number;
  readonly revision: number;
}

/** Undefined until the relay has seen the whole cluster. */
export function readOwnership(tables: Tables): Promise<Ownership | undefined> {
  return readItem<Ownership>(tables, KEY);
}

export async function isActive(tables: Tables): Promise<boolean> {
  return (await readOwnership(tables))?.mode === 'active';
}

/** Any trace of Karpenter makes tenon start in shadow mode, and a running Karpenter sends it back there. */
export async function noteOwnership(
  context: Context,
  cluster: Pick<Cluster, 'karpenterSigns' | 'claimObjects'>,
): Promise<void> {
  const stored = await readOwnership(context.tables);
  if (stored?.mode === 'shadow') return;
  const now = context.clock.now();
  const sign = cluster.karpenterSigns.find((sign) => !stored || isRunning(sign, now, stored.since));
  const claim = stored ? undefined : cluster.claimObjects.find(({ deploymentId }) => deploymentId === undefined);
  const trace = sign ? `${sign.kind} ${sign.namespace}/${sign.name}` : claim && `NodeClaim ${claim.name}`;
  if (trace) await changeMode(context, stored, 'shadow', `Karpenter's ${trace} is in the cluster.`);
  else if (!stored) await changeMode(context, stored, 'active', 'Karpenter is not in the cluster.');
}

/** False if someone else changed the mode first. */
export async function changeMode(
  context: Context,
  stored: Ownership | undefined,
  mode: Ownership['mode'],
  cause: string,
): Promise<boolean> {
  const ifRevision = stored?.revision ?? 0;
  const item = encodeItem(KEY, { mode, cause, since: context.clock.now(), revision: ifRevision + 1 });
  const entry = { event: 'ModeChanged', reason: mode === 'active' ? 'Active' : 'Shadow', message: cause } as const;
  const changed = await recordAudit(context, entry, [{ table: 'state', kind: 'put', item, ifRevision }]);
  if (changed) context.log.info('changed mode', { mode, cause });
  return changed;
}

/** A renewal from before tenon took over is that of the Karpenter which was stopped for it. */
function isRunning({ renewedAt = 0, replicas = 0 }: KarpenterSign, now: number, activeSince: number): boolean {
  return replicas > 0 || renewedAt > Math.max(activeSince, now - LIVE_LEASE_MS);
}
