import type { PlannedNode } from '../../scheduling/model.ts';
import type { Blocker } from '../blockers.ts';
import type { Move, MoveReason } from '../moves/move.ts';
import type { Member } from '../survey.ts';

/** A move that has not been started. */
export interface Proposal {
  readonly reason: MoveReason;
  readonly message: string;
  readonly remove: readonly Member[];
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
  readonly holds: ReadonlyMap<string, Blocker>;
}
