/** Two autoscalers on one cluster terminate each other's instances, so beside Karpenter tenon only watches. */

import type { ClaimObject, Cluster, KarpenterSign } from '../cluster/model.ts';
import type { Context } from '../context.ts';
import type { Tables, Write } from '../ports/tables.ts';
import { recordAudit } from '../state/audit.ts';
import { encodeItem, readItem } from '../state/items.ts';
import { absenceRemoval, clearNoAutoscaler, NO_AUTOSCALER_LASTS_MS, noteAbsence } from './absence.ts';
import { describeSign, isRunning, signsIn } from './signs.ts';

const KEY = { pk: 'CLUSTER', sk: 'OWNERSHIP' };

export interface Ownership {
  readonly mode: 'active' | 'shadow';
  readonly cause: string;
  readonly since: number;
  /** In shadow mode: tenon still has claims, taints or moves to give up. See hand-back.ts. */
  readonly handingBack?: boolean;
  /** In shadow mode: tenon was active until Karpenter started. Read it with `hasYielded`. */
  readonly yielded?: boolean;
  /** While active: some of the NodeClaims that Karpenter left are still to be adopted. See resume.ts. */
  readonly adopting?: boolean;
  readonly revision: number;
}

export type ModeChange = Pick<Ownership, 'mode' | 'cause' | 'yielded' | 'adopting'>;

/** Undefined until the relay has seen the whole cluster. */
export function readOwnership(tables: Tables): Promise<Ownership | undefined> {
  return readItem<Ownership>(tables, KEY);
}

export async function isActive(tables: Tables): Promise<boolean> {
  return (await readOwnership(tables))?.mode === 'active';
}

/**
 * Whether shadow mode ends by itself once Karpenter is gone. An item without the field says so by its history: only the
 * first revision is that of a new tenon, and only `tenon release` gives a cause that does not name Karpenter's object.
 */
export function hasYielded({ mode, yielded, cause, revision }: Ownership): boolean {
  return mode === 'shadow' && (yielded ?? (revision > 1 && cause.startsWith("Karpenter's ")));
}

/** Any trace of Karpenter makes a new tenon start in shadow mode. Only a running Karpenter sends it back there. */
export async function noteOwnership(
  context: Context,
  cluster: Pick<Cluster, 'karpenterSigns' | 'claimObjects' | 'pods'>,
): Promise<void> {
  const stored = await readOwnership(context.tables);
  const signs = signsIn(cluster);
  if (!stored) {
    await changeMode(context, stored, firstMode(signs, cluster.claimObjects, context.settings.deploymentId));
    return;
  }
  const running = signs.find((sign) => isRunning(sign, context.clock.now()));
  if (stored.mode === 'shadow') await noteAbsence(context, !running);
  else if (running) {
    const cause = `Karpenter was started: see ${describeSign(running)}.`;
    await changeMode(context, stored, { mode: 'shadow', cause, yielded: true });
  } else if (context.clock.now() < stored.since + NO_AUTOSCALER_LASTS_MS) await clearNoAutoscaler(context);
}

function firstMode(signs: readonly KarpenterSign[], claims: readonly ClaimObject[], ownId: string): ModeChange {
  const claim = claims.find(({ deploymentId }) => deploymentId === undefined);
  const trace = signs[0] ? describeSign(signs[0]) : claim && `NodeClaim ${claim.name}`;
  if (!trace) return { mode: 'active', cause: 'Karpenter is not in the cluster.' };
  // A release takes tenon's ID off its NodeClaims. So one that has it shows an active tenon whose table was lost.
  const yielded = claims.some(({ deploymentId }) => deploymentId === ownId);
  return { mode: 'shadow', cause: `Karpenter's ${trace} is in the cluster.`, yielded };
}

/** False if someone else changed the mode first. */
export async function changeMode(
  context: Context,
  stored: Ownership | undefined,
  change: ModeChange,
): Promise<boolean> {
  const { mode, cause } = change;
  const write = ownershipWrite({
    yielded: false,
    ...change,
    since: context.clock.now(),
    handingBack: stored !== undefined && mode === 'shadow',
    revision: stored?.revision ?? 0,
  });
  const entry = { event: 'ModeChanged', reason: mode === 'active' ? 'Active' : 'Shadow', message: cause } as const;
  const changed = await recordAudit(context, entry, [write, absenceRemoval()]);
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
