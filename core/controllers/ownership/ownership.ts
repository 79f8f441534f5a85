/** Two autoscalers on one cluster terminate each other's instances, so beside Karpenter tenon only watches. */

import type { ClaimObject, Cluster, KarpenterSign } from '../../model/cluster/model.ts';
import type { Ownership } from '../../model/ownership.ts';
import type { Context } from '../../ports/context.ts';
import { recordAudit } from '../../store/audit.ts';
import { absenceRemoval, noteAbsence, ownershipWrite, readOwnership } from '../../store/ownership.ts';
import { clearNoAutoscaler, NO_AUTOSCALER_LASTS_MS } from './absence.ts';
import { describeSign, isRunning, signsIn } from './signs.ts';

export type ModeChange = Pick<Ownership, 'mode' | 'cause' | 'adopting'> & Partial<Pick<Ownership, 'yielded'>>;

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
