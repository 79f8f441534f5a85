/** What the manifests say may not be disturbed, worked out without tenon's own code for it. */

import { ANNOTATION, TAG, TAINT } from '../../../core/apis/kubernetes/names.ts';
import { tolerates } from '../../../core/apis/kubernetes/taints.ts';
import { durationOrNever, parseDuration } from '../../../core/base/time.ts';
import type { Machine } from '../../cloud/machines.ts';
import { controllerOf, isActive, isDaemonPod, type PodObject } from '../../cluster/objects.ts';
import { fieldAt } from '../../cluster/patches.ts';
import type { Evidence } from './evidence.ts';

/** More than two functions' clocks differ by. */
export const SKEW_MS = 25_000;

/** The reasons for which a broken machine is removed without waiting for its pods. */
export const HEALTH_REASONS: readonly string[] = ['Unhealthy', 'InstanceUnhealthy'];

export function isProtected({ metadata, status }: PodObject, now: number): boolean {
  const value = metadata.annotations?.[ANNOTATION.doNotDisrupt];
  const lengthMs = value === 'true' ? Number.POSITIVE_INFINITY : (parseDuration(value ?? '') ?? 0);
  return lengthMs > 0 && now + SKEW_MS < (Date.parse(status?.startTime ?? '') || now) + lengthMs;
}

/** The pods that a drain has to move. */
export function workloadOn({ world }: Evidence, nodeName: string | undefined): PodObject[] {
  return world.api
    .podsOn(nodeName ?? '')
    .filter((pod) => isActive(pod) && !isDaemonPod(pod) && controllerOf(pod)?.kind !== 'Node')
    .filter(({ spec }) => !tolerates(spec.tolerations ?? [], TAINT.disrupted));
}

/** The shortest value that a field of the machine's template has had since it was planned. */
export function shortestOf(
  evidence: Evidence,
  machine: Machine,
  field: 'expireAfter' | 'terminationGracePeriod',
): number {
  const { ledger, past } = evidence;
  const plannedAt = ledger.first(machine.tags[TAG.nodeClaim], 'Created')?.writtenAt ?? machine.launchedAt;
  const byDefault = field === 'expireAfter' ? '720h' : 'Never';
  const values = past
    .formsOf(machine.tags[TAG.nodePool] ?? '', plannedAt)
    .map((pool) => durationOrNever(String(fieldAt(pool, `spec.template.spec.${field}`) ?? byDefault)));
  return Math.min(...values);
}
