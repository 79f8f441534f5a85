/** Two autoscalers on one cluster terminate each other's instances, so beside Karpenter tenon is in shadow mode. */

import type { ClaimObject, Cluster, KarpenterSign } from '../../model/cluster/model.ts';
import type { Ownership } from '../../model/ownership.ts';
import { describeSign, isRunning, signsIn } from './karpenter-signs.ts';

export type ModeChange = Pick<Ownership, 'mode' | 'cause' | 'adopting'> & Partial<Pick<Ownership, 'yielded'>>;

/** Any sign of Karpenter makes a new tenon start in shadow mode. Only a running Karpenter sends it back there. */
export function decideMode(
  stored: Ownership | undefined,
  cluster: Pick<Cluster, 'karpenterSigns' | 'claimObjects' | 'pods'>,
  deploymentId: string,
  now: number,
): { readonly change?: ModeChange; readonly isKarpenterRunning: boolean } {
  const signs = signsIn(cluster);
  const running = signs.find((sign) => isRunning(sign, now));
  const isKarpenterRunning = running !== undefined;
  if (!stored) return { change: firstMode(signs, cluster.claimObjects, deploymentId), isKarpenterRunning };
  if (!running || stored.mode === 'shadow') return { isKarpenterRunning };
  const cause = `Karpenter was started: see ${describeSign(running)}.`;
  return { change: { mode: 'shadow', cause, yielded: true }, isKarpenterRunning };
}

function firstMode(signs: readonly KarpenterSign[], claims: readonly ClaimObject[], ownId: string): ModeChange {
  const claim = claims.find(({ deploymentId }) => deploymentId === undefined);
  const trace = signs[0] ? describeSign(signs[0]) : claim && `NodeClaim ${claim.name}`;
  if (!trace) return { mode: 'active', cause: 'Karpenter is not in the cluster.' };
  // A release takes tenon's ID off its NodeClaims. So one that has it shows an active tenon whose table was lost.
  const yielded = claims.some(({ deploymentId }) => deploymentId === ownId);
  return { mode: 'shadow', cause: `Karpenter's ${trace} is in the cluster.`, yielded };
}
