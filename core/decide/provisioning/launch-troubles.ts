/** Failed launches in an operator's words. */

import { ANNOTATION } from '../../apis/kubernetes/names.ts';
import type { FailedLaunch } from '../../model/failed-launch.ts';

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

export function fixOf({ reason, nodePool }: FailedLaunch): string {
  const retry = `set ${ANNOTATION.retryLaunches} on NodePool ${nodePool} to a new value`;
  return `${FIXES[reason] ?? GENERAL_FIX}. To try again at once, change the pool or its class, or ${retry}`;
}

/** Once its pods run elsewhere no next try is awaited, and it is shown only for long enough to be seen. */
function troubleEnd(failure: FailedLaunch): number {
  return (failure.works?.pods ? failure.failedAt : retryTime(failure)) + TRY_MS;
}
