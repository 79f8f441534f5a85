/** The result of resolving one part of an EC2NodeClass. */

import { trueCondition } from '../../apis/kubernetes/conditions.ts';
import type { Condition } from '../../apis/kubernetes/objects.ts';
import { compareText } from '../../base/collections.ts';
import type { Fault } from '../../model/resolved-class.ts';

/** What the account answered about one part of a class. A read that failed is thrown, and is never a finding. */
export interface Finding<T> {
  readonly value: T;
  readonly fault?: Fault;
}

export function conditionOf(type: string, fault: Fault | undefined): Condition {
  return fault ? { type, status: 'False', reason: fault.reason, message: fault.message } : trueCondition(type);
}

/** Merges what several terms matched. */
export function uniqueById<T extends { readonly id: string }>(lists: readonly (readonly T[])[]): T[] {
  return [...new Map(lists.flat().map((one) => [one.id, one])).values()].sort((a, b) => compareText(a.id, b.id));
}
