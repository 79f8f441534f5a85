import type { Move, MoveReason } from '../../model/move.ts';
import type { PlannedNode } from '../../model/plan.ts';
import type { Blocker } from './blockers.ts';
import type { ManagedNode } from './disruption-view.ts';

/** A move that has not been started. */
export interface Proposal {
  readonly reason: MoveReason;
  readonly message: string;
  readonly remove: readonly ManagedNode[];
  readonly newNodes: readonly PlannedNode[];
  readonly rollout?: Move['rollout'];
  /** Dollars an hour. */
  readonly saving?: number;
  /** The stored decision that it came from. */
  readonly decision?: string;
}

/** What one method makes of the nodes that it was given. */
export interface Verdict {
  /** They can run together. */
  readonly proposals: readonly Proposal[];
  /** By node name. */
  readonly blockers: ReadonlyMap<string, Blocker>;
}
