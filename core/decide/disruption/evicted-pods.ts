/** Follows the pods that a move evicted to their successors. */

import { digest } from '../../base/digest.ts';
import { memo } from '../../base/memo.ts';
import { MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { isActive } from '../../model/cluster/pods.ts';
import type { Move } from '../../model/move.ts';
import { groupKey, groupOf } from '../../model/pod-groups.ts';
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

/** Short, as a large move stores hundreds. */
function groupIdOf(pod: Pod): string {
  return memo(groupIds, pod, () => digest(groupKey(groupOf(pod))));
}
