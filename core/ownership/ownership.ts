/** Two autoscalers on one cluster terminate each other's instances, so beside Karpenter tenon only watches. */

import type { Cluster, KarpenterSign } from '../cluster/model.ts';
import type { Context } from '../context.ts';
import { MINUTE_MS } from '../kubernetes/duration.ts';
import type { Tables, Write } from '../ports/tables.ts';
import { recordAudit } from '../state/audit.ts';
import { encodeItem, readItem } from '../state/items.ts';

const KEY = { pk: 'CLUSTER', sk: 'OWNERSHIP' };
/** Karpenter renews every few seconds, and the relay rounds that time down to the minute. */
const LIVE_LEASE_MS = 2 * MINUTE_MS;

export interface Ownership {
  readonly mode: 'active' | 'shadow';
  readonly cause: string;
  readonly since: number;
  /** In shadow mode: tenon still has claims, taints or moves to give up. See hand-back.ts. */
  readonly handingBack?: boolean;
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
  const trace = sign ? describeSign(sign) : claim && `NodeClaim ${claim.name}`;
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
  const handingBack = stored !== undefined && mode === 'shadow';
  const write = ownershipWrite({
    mode,
    cause,
    since: context.clock.now(),
    handingBack,
    revision: stored?.revision ?? 0,
  });
  const entry = { event: 'ModeChanged', reason: mode === 'active' ? 'Active' : 'Shadow', message: cause } as const;
  const changed = await recordAudit(context, entry, [write]);
  if (changed) context.log.info('changed mode', { mode, cause });
  return changed;
}

/** Stores it, on condition that the item is still at this revision. */
export function ownershipWrite(ownership: Ownership): Write {
  const { revision } = ownership;
  const item = encodeItem(KEY, { ...ownership, revision: revision + 1 });
  return { table: 'state', kind: 'put', item, ifRevision: revision };
}

/** Fails its transaction if the mode has changed since this was read. */
export function ownershipCheck({ revision }: Ownership): Write {
  return { table: 'state', kind: 'check', key: KEY, ifRevision: revision };
}

export function describeSign({ kind, namespace, name }: KarpenterSign): string {
  return `${kind} ${namespace}/${name}`;
}

/** A renewal from before tenon took over is that of the Karpenter which was stopped for it. */
export function isRunning({ renewedAt = 0, replicas = 0 }: KarpenterSign, now: number, activeSince = 0): boolean {
  return replicas > 0 || renewedAt > Math.max(activeSince, now - LIVE_LEASE_MS);
}
