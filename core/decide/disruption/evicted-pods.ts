/** What came of a move: where its pods went, and whether new nodes had to be launched for them after all. */

import { digest } from '../../base/digest.ts';
import { memo } from '../../base/memo.ts';
import { MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import type { ClaimChange } from '../../model/claim.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { isActive, podId } from '../../model/cluster/pods.ts';
import type { Move } from '../../model/move.ts';
import { groupKey, groupOf } from '../../model/pod-groups.ts';
import { undoneBackoff } from './backoff.ts';
import type { DisruptionView } from './disruption-view.ts';

/** How long consolidation leaves a pod alone after a move made it start again. */
export const MOVED_POD_REST_MS = 3 * MINUTE_MS;

const groupIds = new WeakMap<Pod, string>();

/** A pod's successor has another name, so evicted pods are recorded by group, which it shares. */
export function evictedGroups(pods: readonly Pod[]): NonNullable<Move['evicted']> {
  const groups = [...new Set(pods.map(groupIdOf))];
  const unready = new Set(pods.filter(({ ready }) => !ready).map(groupIdOf));
  return { groups, ready: groups.filter((group) => !unready.has(group)) };
}

/** The pods that were created to take over from those that the move evicted. */
export function successorsOf({ evicted, taintedAt = 0 }: Move, pods: readonly Pod[]): Pod[] {
  if (!evicted?.groups.length) return [];
  const groups = new Set(evicted.groups);
  // The API server rounds a pod's creation down to the second.
  return pods.filter((pod) => pod.createdAt > taintedAt - SECOND_MS && isActive(pod) && groups.has(groupIdOf(pod)));
}

/** A pod that is not Ready, though those that it took over from were. */
export function unreadySuccessor({ id, evicted }: Move, { successors }: DisruptionView): Pod | undefined {
  return successors.get(id)?.find((pod) => !pod.ready && evicted?.ready.includes(groupIdOf(pod)));
}

/** By claim name: a back-off for each node that had to be launched for the pods that a consolidation evicted. */
export function undoingMarks({
  facts,
  view,
  successors,
  now,
}: DisruptionView): Map<string, Omit<ClaimChange, 'claim'>> {
  const intended = new Set(facts.moves.flatMap(({ replacements }) => replacements));
  const marks = new Map<string, Omit<ClaimChange, 'claim'>>();
  for (const move of facts.moves.filter(({ reason }) => reason === 'Underutilized')) {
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

/** Short, as a large move stores hundreds. */
function groupIdOf(pod: Pod): string {
  return memo(groupIds, pod, () => digest(groupKey(groupOf(pod))));
}
