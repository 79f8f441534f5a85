/** Reads and writes status conditions. */

import { formatTime } from '../../base/time.ts';
import type { Condition } from './objects.ts';

export function findCondition(conditions: readonly Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isTrue(conditions: readonly Condition[] | undefined, type: string): boolean {
  return findCondition(conditions, type)?.status === 'True';
}

export function trueCondition(type: string): Condition {
  return { type, status: 'True', reason: type, message: '' };
}

/** `Ready` is true when all of `parts` are. Otherwise it repeats the first that is false, or else the first unknown. */
export function readyCondition(parts: readonly Condition[]): Condition {
  const unmet = parts.find(({ status }) => status === 'False') ?? parts.find(({ status }) => status === 'Unknown');
  return unmet ? { ...unmet, type: 'Ready' } : trueCondition('Ready');
}

/** Adds times and the generation. A condition whose status has not changed keeps its transition time. */
export function stampConditions(
  conditions: readonly Condition[],
  previous: readonly Condition[] | undefined,
  now: number,
  observedGeneration?: number,
): Condition[] {
  return conditions.map((condition) => {
    const before = findCondition(previous, condition.type);
    const since = before?.status === condition.status ? before.lastTransitionTime : undefined;
    const lastTransitionTime = condition.lastTransitionTime ?? since ?? formatTime(now);
    // The CRDs take no dot or dash in a reason, and many of EC2's error codes have one.
    const reason = (condition.reason ?? condition.type).replace(/[^\w,:]/g, '_');
    return { message: '', ...condition, reason, lastTransitionTime, observedGeneration };
  });
}
