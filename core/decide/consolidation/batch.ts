/** The moves of one search. Each is planned on the cluster as the earlier ones leave it, and all can run together. */

import { groupBy } from '../../base/collections.ts';
import type { Plan, PlanInput } from '../../model/plan.ts';
import { schedulerRefusal } from './buffer-room.ts';
import type { Candidate, ProposedMove, SearchBlocker, SearchInput } from './model.ts';
import { guaranteedNodesOf } from './planned-nodes.ts';
import { afterMove, type Projection, projectPlacements } from './projection.ts';
import type { PricedCandidate } from './savings.ts';
import { checkRefusal, withoutNodes } from './simulate.ts';
import { plainGateRefusal } from './spot.ts';
import { type Trial, tryRemoving } from './trial.ts';
import { Work } from './work.ts';

/** For trying moves. The estimates and the target fleet have steps of their own. */
const MAX_STEPS = 4_000_000;
const MAX_MOVES = 16;

export class Batch {
  readonly moves: ProposedMove[] = [];
  /** The cluster before any of the moves. */
  readonly start: PlanInput;
  readonly work = new Work();
  readonly #input: SearchInput;
  readonly #removed = new Set<Candidate>();
  readonly #allowed: Map<string, number>;
  #projection: Projection;
  #surplus: readonly Candidate[] = [];
  #tainted: ReadonlySet<string> = new Set();

  constructor(input: SearchInput) {
    this.#input = input;
    this.#allowed = new Map(input.allowed);
    this.#projection = projectPlacements(input.base);
    this.start = this.#projection.base;
  }

  /** The share of the work budget that is used up. */
  get spent(): number {
    return this.work.steps / MAX_STEPS;
  }

  /** As the moves so far leave it. */
  get coverage(): PlanInput['coverage'] {
    return this.#projection.base.coverage;
  }

  get isFull(): boolean {
    return this.moves.length >= MAX_MOVES;
  }

  removes(candidate: Candidate): boolean {
    return this.#removed.has(candidate);
  }

  /** Whether it is about to be given pods. */
  receives({ node }: Candidate): boolean {
    return this.#projection.receiving.has(node.name);
  }

  /** From now on no pod is planned onto a surplus node, and kube-scheduler is taken to avoid the tainted ones. */
  aimAt(surplus: readonly Candidate[], tainted: ReadonlySet<string>): void {
    this.#surplus = surplus;
    this.#tainted = tainted;
  }

  /** Why the group is not even to be tried. */
  blockerFor(group: readonly Candidate[]): SearchBlocker | undefined {
    for (const [pool, own] of groupBy(group, ({ nodePool }) => nodePool)) {
      if (own.length <= (this.#allowed.get(pool) ?? 0)) continue;
      return { reason: 'BudgetSpent', message: `The budgets of NodePool ${pool} let no more nodes go now.` };
    }
    if (!group.some((candidate) => this.receives(candidate))) return undefined;
    return { reason: 'TakesMovedPods', message: 'It is about to take pods that are pending or leaving other nodes.' };
  }

  /** As many of these as the budgets allow, in order. */
  affordable<T extends Candidate>(candidates: readonly T[]): T[] {
    const left = new Map(this.#allowed);
    return candidates.filter((candidate) => {
      const room = left.get(candidate.nodePool) ?? 0;
      if (room < 1 || this.removes(candidate) || this.blockerFor([candidate])) return false;
      left.set(candidate.nodePool, room - 1);
      return true;
    });
  }

  /** Looks for a move that would work if it ran alone. */
  explore(group: readonly PricedCandidate[]): ProposedMove | SearchBlocker {
    const { base } = this.#projection;
    return this.#try(group, base, (move) => this.#strandedBy(base, [move]));
  }

  /** Looks for a move that also works together with those taken so far. The nodes in `closed` take none of its pods. */
  propose(group: readonly PricedCandidate[], closed: readonly Candidate[] = []): ProposedMove | SearchBlocker {
    const base = closing(this.#projection.base, closed);
    const together = (move: ProposedMove) =>
      this.moves.length > 0 ? this.#strandedBy(closing(this.start, closed), [...this.moves, move]) : undefined;
    return this.#try(group, base, (move) => this.#strandedBy(base, [move]) ?? together(move));
  }

  /** Adds a move to the batch, unless the plan checker refuses it. It must have been proposed since the last was added. */
  take(move: ProposedMove): SearchBlocker | undefined {
    const { base } = this.#projection;
    this.work.changed(base);
    const refusal = checkRefusal(withoutNodes(base, move.remove), { ...move, unplaced: [] });
    if (refusal) return refusal;
    this.moves.push(move);
    this.#projection = afterMove(this.#projection, move);
    for (const candidate of move.remove) {
      this.#removed.add(candidate);
      this.#allowed.set(candidate.nodePool, (this.#allowed.get(candidate.nodePool) ?? 0) - 1);
    }
    return undefined;
  }

  #try(
    group: readonly PricedCandidate[],
    base: PlanInput,
    strandedBy: Trial['strandedBy'],
  ): ProposedMove | SearchBlocker {
    const { settings, poolTotals, forJobs = new Set() } = this.#input;
    const onPlan = (input: PlanInput, plan: Plan) => this.work.planned(input, plan);
    const passing = group.every(({ node }) => forJobs.has(node.name)) ? [] : [...forJobs];
    const trial = { base: closing(base, this.#surplus, passing), settings, poolTotals, strandedBy, onPlan };
    const outcome =
      this.blockerFor(group) ?? plainGateRefusal(group, trial.base, settings, this.work) ?? tryRemoving(group, trial);
    if (passing.length === 0 || !('reason' in outcome) || outcome.reason !== 'NoCheaperNode') return outcome;
    return { ...outcome, message: `${outcome.message} Room beside Jobs that began in the last hour does not count.` };
  }

  #strandedBy(base: PlanInput, moves: readonly ProposedMove[]): SearchBlocker | undefined {
    const remove = moves.flatMap((move) => move.remove);
    const newNodes = moves.flatMap((move) => move.newNodes);
    const added = guaranteedNodesOf(newNodes, base.pools);
    return schedulerRefusal({ ...base, surplus: this.#tainted }, remove, added, this.work);
  }
}

function closing(base: PlanInput, nodes: readonly Candidate[], names: readonly string[] = []): PlanInput {
  return { ...base, closed: new Set([...(base.closed ?? []), ...nodes.map(({ node }) => node.name), ...names]) };
}
