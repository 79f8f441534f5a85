/** What `disrupt` notes on claims: drift, the end of `consolidateAfter`, and moves that were undone. */

import type { ClaimChange } from '../../model/claim.ts';
import { podId } from '../../model/cluster/pods.ts';
import { undoneBackoff } from '../disruption/backoff.ts';
import { consolidatableTime } from '../disruption/candidates.ts';
import type { DisruptionView, ManagedNode } from '../disruption/disruption-view.ts';
import { driftOf } from '../disruption/drift.ts';
import { methodOf } from './methods.ts';

type Mark = Omit<ClaimChange, 'claim'>;

/** At most one change for each claim. */
export function decideMarks(disruptionView: DisruptionView): ClaimChange[] {
  const undone = undoneMarks(disruptionView);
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

function driftMark({ claim, pool }: ManagedNode, { facts, now }: DisruptionView): Mark | undefined {
  const drift = driftOf(claim, pool, facts);
  if (drift?.message === claim.drift?.message) return undefined;
  if (!drift) return { set: { drift: undefined } };
  return { set: { drift: { ...drift, since: claim.drift?.since ?? now } }, audit: { event: 'Drifted', ...drift } };
}

/** Written only when the answer changes, so that a busy node costs no write for each pod. */
function consolidatableMark(managed: ManagedNode, now: number): Mark | undefined {
  const time = consolidatableTime(managed);
  const consolidatableAt = time <= now ? time : undefined;
  const isSame = (consolidatableAt === undefined) === (managed.claim.consolidatableAt === undefined);
  return isSame ? undefined : { set: { consolidatableAt } };
}

/** By claim name: a back-off for each node that had to be launched after all for the pods that a move evicted. */
function undoneMarks({ facts, view, successors, now }: DisruptionView): Map<string, Mark> {
  const intended = new Set(facts.moves.flatMap(({ replacements }) => replacements));
  const marks = new Map<string, Mark>();
  for (const move of facts.moves.filter(({ reason }) => methodOf(reason).canBeUndone)) {
    for (const pod of successors.get(move.id) ?? []) {
      const claim = view.claimOf.get(pod.nodeName ?? '');
      if (!claim || claim.setback || intended.has(claim.name) || claim.createdAt < (move.committedAt ?? now)) continue;
      const message = `Consolidating ${move.claims.join(', ')} was undone: pod ${podId(pod)} needed this new node.`;
      const audit = { event: 'MoveUndone', reason: move.reason, message, detail: { move: move.id } } as const;
      marks.set(claim.name, { set: { setback: undoneBackoff(move, message, now) }, audit });
    }
  }
  return marks;
}
