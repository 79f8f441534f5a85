/** What `disrupt` notes on claims: drift, the end of `consolidateAfter`, and moves that were undone. */

import type { ClaimChange } from '../../model/claim.ts';
import { consolidatableTime } from '../disruption/candidates.ts';
import type { DisruptionView, ManagedNode } from '../disruption/disruption-view.ts';
import { driftOf } from '../disruption/drift.ts';
import { undoingMarks } from '../disruption/evicted-pods.ts';

/** At most one change for each claim. */
export function decideMarks(disruptionView: DisruptionView): ClaimChange[] {
  const undone = undoingMarks(disruptionView);
  return disruptionView.managedNodes.flatMap((managed) => {
    const { claim } = managed;
    if (claim.deletion) return [];
    const changes = [
      driftMark(managed, disruptionView),
      undone.get(claim.name),
      consolidatableMark(managed, disruptionView.now),
    ];
    if (!changes.some(Boolean)) return [];
    const set = Object.assign({}, ...changes.map((change) => change?.set));
    return [{ claim, set, audit: changes.find((change) => change?.audit)?.audit }];
  });
}

function driftMark(
  { claim, pool }: ManagedNode,
  { facts, now }: DisruptionView,
): Omit<ClaimChange, 'claim'> | undefined {
  const drift = driftOf(claim, pool, facts);
  if (drift?.message === claim.drift?.message) return undefined;
  if (!drift) return { set: { drift: undefined } };
  return { set: { drift: { ...drift, since: claim.drift?.since ?? now } }, audit: { event: 'Drifted', ...drift } };
}

/** Written only when the answer changes, so that a busy node costs no write for each pod. */
function consolidatableMark(managed: ManagedNode, now: number): Omit<ClaimChange, 'claim'> | undefined {
  const time = consolidatableTime(managed);
  const consolidatableAt = time <= now ? time : undefined;
  const isSame = (consolidatableAt === undefined) === (managed.claim.consolidatableAt === undefined);
  return isSame ? undefined : { set: { consolidatableAt } };
}
