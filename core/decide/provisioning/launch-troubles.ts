/** Failed launches in an operator's words. */

import { ANNOTATION } from '../../apis/kubernetes/names.ts';
import { groupBy } from '../../base/collections.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { FailedLaunch } from '../../model/failed-launch.ts';
import type { Trouble } from '../../model/trouble.ts';
import { retryTime } from './launch-backoff.ts';

const FIXES: Readonly<Record<string, string>> = {
  UndeclaredTaint:
    "take the taint out of the user data or the image, or declare it in the NodePool's taints or startupTaints",
  LabelsDiffer: 'look for what overrides the labels, in the user data or in a controller',
  NodeTooSmall: 'look at what runs on a new node, and at what it reports as allocatable',
  SchedulerRefused: "read kube-scheduler's own FailedScheduling event on the pod",
  InitializationTimeout: 'look at the DaemonSet that should ready the node, or raise initializationTimeout',
  RegistrationTimeout: "read the instance's console output",
};
const GENERAL_FIX = 'run tenon explain on the NodeClaim';

export function describeFailure(failure: FailedLaunch, next: string): string {
  return `${summaryOf(failure)} ${next} Fix: ${fixOf(failure)}.`;
}

export function summaryOf({ tries = 1, claimName, instanceType, zone, message }: FailedLaunch): string {
  const lead =
    tries > 1 ? `${tries} launches in a row ran none of their pods. The last was` : 'A launch ran none of its pods:';
  return `${lead} NodeClaim ${claimName} (${instanceType} in ${zone}). ${message}`;
}

function fixOf({ reason, nodePool }: FailedLaunch): string {
  const retry = `set ${ANNOTATION.retryLaunches} on NodePool ${nodePool} to a new value`;
  return `${FIXES[reason] ?? GENERAL_FIX}. To try again at once, change the pool or its class, or ${retry}`;
}

/** One failure is routine, as hardware does fail. */
const TROUBLE_TRIES = 2;
/** Long enough for the next try to reach its registration and initialization timeouts. */
const TRY_MS = 35 * MINUTE_MS;

/** For each pool, its latest failure, if that is still shaping launches and was no single mishap. */
export function launchTroubles(failures: readonly FailedLaunch[], now: number): Trouble[] {
  const lasting = failures.filter(
    (failure) => failure.refusedEverywhere || (!failure.cleared && now < troubleEnd(failure)),
  );
  return [...groupBy(lasting, ({ nodePool }) => nodePool)].flatMap(([nodePool, own]) => {
    const repeated = own.filter(({ tries = 1, refusedEverywhere }) => tries >= TROUBLE_TRIES || refusedEverywhere);
    if (repeated.length === 0) return [];
    const last = repeated.reduce((a, b) => (b.failedAt > a.failedAt ? b : a));
    const since = Math.min(...own.map(({ failedAt }) => failedAt));
    return [
      {
        nodePool,
        reason: last.reason,
        message: summaryOf(last),
        fix: fixOf(last),
        since,
        until: troubleEnd(last),
      },
    ];
  });
}

/** Once its pods run elsewhere no next try is awaited, and it is shown only for long enough to be seen. */
function troubleEnd(failure: FailedLaunch): number {
  return (failure.works?.pods ? failure.failedAt : retryTime(failure)) + TRY_MS;
}
