import type { PlanInput } from '../../model/plan.ts';
import { prospectOf } from '../consolidation/outcome.ts';
import type { ClusterView } from '../provisioning/cluster-view.ts';

/**
 * The cluster once the pods that need a place have taken theirs. Room that is then left on any node that is up may be
 * used, even on another move's replacement: kube-scheduler may well have put that move's pods on this one's.
 */
export function roomLeft(base: PlanInput, view: ClusterView): PlanInput {
  const after = prospectOf(base).base;
  return { ...after, closed: new Set([...(after.closed ?? [])].filter((name) => !isUp(name, view))) };
}

export function isUp(nodeName: string | undefined, { claimOf }: ClusterView): boolean {
  return claimOf.get(nodeName ?? '')?.openedAt !== undefined;
}
