/** What a disruption method is. The table of them is in `disruption-methods/methods.ts`. */

import type { DisruptionReason } from '../../apis/manifests/disruption.ts';
import type { Cause, Claim } from '../../model/claim.ts';
import type { Pod } from '../../model/cluster/model.ts';
import type { Churn } from '../../model/facts.ts';
import type { Move, MoveReason } from '../../model/move.ts';
import type { PlannedNode, Pool } from '../../model/plan.ts';
import type { SearchInput } from '../consolidation/model.ts';
import type { BackoffPolicy } from './backoff.ts';
import type { Blocker } from './blockers.ts';
import type { DisruptionView, ManagedNode } from './disruption-view.ts';

export interface DisruptionMethod {
  /** Stored on its moves, and shown in events and conditions. */
  readonly reason: MoveReason;
  /** The reason under which a NodePool's budgets count its moves. */
  readonly budgetReason: DisruptionReason;
  /** Proposes moves. Methods that share this function are decided by one call, in the place of the first. */
  readonly decide: (disruptionView: DisruptionView, nodes: AvailableNodes) => Verdict;
  /** Those of its proposals that still stand on newer facts, after they lost a race to be started. */
  readonly revise?: (
    disruptionView: DisruptionView,
    proposals: readonly Proposal[],
    nodes: AvailableNodes,
  ) => Proposal[];
  /** The last check that `pods`, as they are now, can leave the move's nodes. Gives the reason if they cannot. */
  readonly validate: (
    move: Move,
    targets: readonly Pick<ManagedNode, 'claim' | 'node'>[],
    pods: readonly Pod[],
    disruptionView: DisruptionView,
  ) => Cause | undefined;
  /** How long its nodes are left alone after a move has failed. */
  readonly backoff: BackoffPolicy;

  /** It takes a node only once the pool's `consolidateAfter` has passed. */
  readonly waitsForConsolidateAfter?: boolean;
  /** Karpenter's eventual class: with a `terminationGracePeriod`, PDBs and pods' `do-not-disrupt` do not block it. */
  readonly isEventual?: boolean;
  /** Its moves are planned together, each counting on no pod going to the others' nodes. So those are tainted at once. */
  readonly plansMovesTogether?: boolean;
  /** If the pods that it evicted need a new node after all, the move counts as undone. */
  readonly canBeUndone?: boolean;
  /** Why a move that has not been committed is no longer wanted. */
  readonly obsolete?: (claims: readonly Claim[]) => Cause | undefined;
  /** For a method that has a node replaced whatever it costs. Its `decide` is `decideReplacement`. */
  readonly replacement?: ReplacementRules;
}

export interface ReplacementRules {
  /** Why the node has to go, if it has. */
  readonly needOf: (managed: ManagedNode, now: number) => Need | undefined;
  /** When the passing of time alone will give it a need, so that `disrupt` wakes then. */
  readonly dueAt?: (managed: ManagedNode) => number;
  /** Paces the replacements within a pool. */
  readonly rolloutOf?: (disruptionView: DisruptionView, pool: Pool) => Rollout;
  /** Takes out of a pool what this claim must not be replaced with. */
  readonly narrowPool?: (pool: Pool, claim: Claim) => Pool;
}

export interface Need {
  readonly message: string;
  readonly since: number;
}

/** With what keeps it from taking another node now. */
export type Rollout = NonNullable<Move['rollout']> & { readonly blocker?: Blocker };

/** A node that has to be replaced, by the first method that needs it to be. */
export interface DueNode extends ManagedNode {
  readonly method: DisruptionMethod;
  /** The method's place in the table. Lower is more urgent. */
  readonly rank: number;
  readonly need: Need;
}

/** The nodes that a method may take: initialized and not leaving. There are none while disruption is paused. */
export interface AvailableNodes {
  readonly all: readonly ManagedNode[];
  /** Of pools without `replicas`, as is `occupied`. */
  readonly empty: readonly ManagedNode[];
  readonly occupied: readonly ManagedNode[];
  /** Of any pool. */
  readonly due: readonly DueNode[];
  /** Answers for any managed node, available or not. No pod should be moved to one that is due. */
  readonly isDue: (managed: ManagedNode) => boolean;
  /** How many more moves may start. */
  readonly room: number;
}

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
  /** The consolidation search that would come next. The caller runs it, as it is costly and rationed. */
  readonly search?: Search;
  /** The names of the nodes that new pods are to keep off. */
  readonly surplus?: readonly string[];
}

export interface Search {
  /** Most passes come before the search is due, and never need this. */
  readonly input: () => SearchInput;
  /** The same for two searches that would find the same. */
  readonly fingerprint: string;
  readonly dueAt: number;
  /** Of the surplus nodes on record. */
  readonly prospect?: string;
  /** What to record as the `prospect`, if these are the surplus nodes. */
  readonly prospectOf: (surplus?: readonly string[]) => string | undefined;
  readonly churn?: Churn;
  /** Identifies the pools' nodes that have no claim, if there are any. */
  readonly unclaimed?: string;
}
