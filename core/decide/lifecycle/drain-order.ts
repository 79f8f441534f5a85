/** Which of a node's pods to evict now, which to delete outright, and which to wait for. */

import { compareText } from '../../base/collections.ts';
import { MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { isEvictedByDrain, podId, protectedUntil } from '../../model/cluster/pods.ts';

/** A pod this long past its grace period has a kubelet that will never confirm its end. */
const STUCK_MS = MINUTE_MS;
const CRITICAL_CLASSES = ['system-cluster-critical', 'system-node-critical'];

export interface DrainRound {
  /** The node is drained when there are none. */
  readonly awaited: readonly Pod[];
  /** Largest first, so that their replacements get the first choice of room. */
  readonly evict: readonly Pod[];
  /** Due for eviction now, but protected by `do-not-disrupt`. */
  readonly held: readonly Pod[];
  /** To delete without eviction, because they must start to stop now to have their grace period before the deadline. */
  readonly remove: readonly { readonly pod: Pod; readonly graceSeconds: number }[];
  /** When time alone next changes the answer. */
  readonly changesAt: number;
}

export function isDrainable(pod: Pod, now: number): boolean {
  const isStuck = pod.deletedAt !== undefined && now > pod.deletedAt + STUCK_MS;
  return !isStuck && isEvictedByDrain(pod);
}

export function planDrain(pods: readonly Pod[], now: number, deadline = Number.POSITIVE_INFINITY): DrainRound {
  const awaited = pods.filter((pod) => !pod.finished && isDrainable(pod, now));
  const lastStart = (pod: Pod) => deadline - pod.shape.terminationGracePeriodSeconds * SECOND_MS;
  const graceSeconds = Math.max(1, Math.floor((deadline - now) / SECOND_MS));
  const outlasts = ({ deletedAt }: Pod) => deletedAt === undefined || deletedAt > now + (graceSeconds + 1) * SECOND_MS;
  const late = awaited.filter((pod) => now >= lastStart(pod) && outlasts(pod));
  const turn = Math.min(...awaited.map(groupOf));
  const due = awaited.filter((pod) => groupOf(pod) === turn && pod.deletedAt === undefined && !late.includes(pod));
  const times = awaited.flatMap((pod) => [lastStart(pod), protectedUntil(pod)]);
  return {
    awaited,
    evict: due.filter((pod) => protectedUntil(pod) <= now).sort(largestFirst),
    held: due.filter((pod) => protectedUntil(pod) > now),
    remove: late.map((pod) => ({ pod, graceSeconds })),
    changesAt: Math.min(...[deadline, ...times].filter((time) => time > now)),
  };
}

/** Ordinary pods, then ordinary DaemonSet pods, then the critical ones of each. A group is gone before the next starts. */
function groupOf({ shape, owner }: Pod): number {
  return (CRITICAL_CLASSES.includes(shape.priorityClassName ?? '') ? 2 : 0) + (owner?.kind === 'DaemonSet' ? 1 : 0);
}

function largestFirst(a: Pod, b: Pod): number {
  const by = (resource: string) => (b.shape.requests[resource] ?? 0) - (a.shape.requests[resource] ?? 0);
  return by('cpu') || by('memory') || compareText(podId(a), podId(b));
}
