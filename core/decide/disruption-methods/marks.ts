/** What `disrupt` notes on claims: drift, moves that were undone, and Jobs that were moved. */

import type { ClaimChange } from '../../model/claim.ts';
import type { Pod } from '../../model/cluster/model.ts';
import type { DisruptionView, ManagedNode } from '../disruption/disruption-view.ts';
import { driftOf } from '../disruption/drift.ts';
import { afterSuccess, boughtBack } from '../disruption/undone.ts';
import { methodOf } from './methods.ts';

type Mark = Omit<ClaimChange, 'claim'>;

/** At most one change for each claim. */
export function decideMarks(disruptionView: DisruptionView): ClaimChange[] {
  const undone = undoneMarks(disruptionView);
  const movedJobs = new Set(
    [...disruptionView.successors.values()].flat().filter(({ owner }) => owner?.kind === 'Job'),
  );
  return disruptionView.managedNodes.flatMap((managed) => {
    const { claim } = managed;
    if (claim.deletion) return [];
    const changes = [
      driftMark(managed, disruptionView),
      undone.get(claim.name) ?? successMark(managed, disruptionView),
      restartedJobsMark(managed, movedJobs),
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

/** By claim name: a back-off for each node that had to be launched after all for the pods that a move evicted. */
function undoneMarks(disruptionView: DisruptionView): Map<string, Mark> {
  const marks = new Map<string, Mark>();
  for (const move of disruptionView.facts.moves.filter(({ reason }) => methodOf(reason).canBeUndone)) {
    for (const [claim, setback] of boughtBack(move, disruptionView).filter(([{ setback }]) => !setback)) {
      const { reason, message } = setback;
      marks.set(claim.name, {
        set: { setback },
        audit: { event: 'MoveUndone', reason, message, detail: { move: move.id } },
      });
    }
  }
  return marks;
}

function successMark({ claim }: ManagedNode, disruptionView: DisruptionView): Mark | undefined {
  const setback = claim.setback && afterSuccess(claim.setback, disruptionView);
  return setback && { set: { setback } };
}

/** The move is soon forgotten, and the Job may run for hours. */
function restartedJobsMark({ claim, pods }: ManagedNode, movedJobs: ReadonlySet<Pod>): Mark | undefined {
  if (movedJobs.size === 0) return undefined;
  const isKnown = ({ uid }: Pod) => claim.restartedJobs?.includes(uid);
  const restarted = pods.filter((pod) => isKnown(pod) || movedJobs.has(pod));
  return restarted.every(isKnown) ? undefined : { set: { restartedJobs: restarted.map(({ uid }) => uid) } };
}
