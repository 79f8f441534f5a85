/** The table of disruption methods. A new one is a file, a row here, and its reason in `MoveReason`. */

import type { MoveReason } from '../../model/move.ts';
import type { ManagedNode } from '../disruption/disruption-view.ts';
import type { DisruptionMethod, DueNode } from '../disruption/method.ts';
import { consolidation } from './consolidation.ts';
import { drift } from './drift.ts';
import { emptiness } from './emptiness.ts';
import { expiration } from './expiration.ts';
import { rebalance } from './rebalance.ts';

/** In the order in which they are tried. */
const BY_REASON: Readonly<Record<MoveReason, DisruptionMethod>> = {
  Empty: emptiness,
  Rebalance: rebalance,
  Expired: expiration,
  Drifted: drift,
  Underutilized: consolidation,
};

export const METHODS: readonly DisruptionMethod[] = Object.values(BY_REASON);

export function methodOf(reason: MoveReason): DisruptionMethod {
  return BY_REASON[reason];
}

/** Undefined if no method needs the node to be replaced. */
export function asDue(managed: ManagedNode, now: number): DueNode | undefined {
  for (const [rank, method] of METHODS.entries()) {
    const need = method.replacement?.needOf(managed, now);
    if (need) return { ...managed, method, rank, need };
  }
  return undefined;
}
