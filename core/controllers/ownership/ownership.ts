/** Keeps the stored mode, active or shadow, in step with the cluster, and reports when no autoscaler is at work. */

import { MINUTE_MS } from '../../base/time.ts';
import { decideMode, type ModeChange } from '../../decide/ownership/mode.ts';
import type { Cluster } from '../../model/cluster/model.ts';
import type { Ownership } from '../../model/ownership.ts';
import type { Context } from '../../ports/context.ts';
import { recordAudit } from '../../store/audit.ts';
import { absenceRemoval, noteAbsence, ownershipWrite, readOwnership } from '../../store/ownership.ts';
import { clearTrouble, reportTrouble } from '../../store/troubles.ts';

const NO_AUTOSCALER = { reason: 'NoAutoscaler' };
const NO_AUTOSCALER_LASTS_MS = 10 * MINUTE_MS;

/** Stores the mode that the cluster calls for and, in shadow mode, since when no Karpenter has run. */
export async function noteOwnership(
  context: Context,
  cluster: Pick<Cluster, 'karpenterSigns' | 'claimObjects' | 'pods'>,
): Promise<void> {
  const stored = await readOwnership(context.tables);
  const now = context.clock.now();
  const { change, isKarpenterRunning } = decideMode(stored, cluster, context.settings.deploymentId, now);
  if (change) await changeMode(context, stored, change);
  else if (stored?.mode === 'shadow') await noteAbsence(context, !isKarpenterRunning);
  else if (stored && now < stored.since + NO_AUTOSCALER_LASTS_MS) await clearNoAutoscaler(context);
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

export function reportNoAutoscaler(context: Context, fix: string): Promise<void> {
  const message = 'tenon is in shadow mode and Karpenter is not running, so nothing launches or removes nodes.';
  return reportTrouble(context, { ...NO_AUTOSCALER, message, fix }, NO_AUTOSCALER_LASTS_MS);
}

export function clearNoAutoscaler(context: Context): Promise<void> {
  return clearTrouble(context, NO_AUTOSCALER);
}
