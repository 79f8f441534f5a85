/** Rounds of consolidation. Each removes what the budgets allow, and its pods go where kube-scheduler would put them. */

import type { Cluster } from '../../core/cluster/model.ts';
import { machineOf } from '../../core/consolidation/machines.ts';
import type { Candidate, ProposedMove } from '../../core/consolidation/model.ts';
import { changedCluster } from '../../core/consolidation/outcome.ts';
import { replayRemoval } from '../../core/consolidation/replay.ts';
import { searchConsolidation } from '../../core/consolidation/search.ts';
import { disruptionCost } from '../../core/consolidation/worth.ts';
import type { Allowance } from '../../core/disruption/budgets.ts';
import { groupBy } from '../../core/order.ts';
import type { PlanInput, PlannedNode } from '../../core/scheduling/model.ts';
import { countOf } from '../terminal.ts';
import { allowancesFor, surveyNodes } from './candidates.ts';
import { planInputOf } from './plan-input.ts';
import type { Situation } from './situation.ts';

/** Every move saves money, so the rounds end by themselves. This bounds the wait for a very large cluster. */
const MAX_ROUNDS = 500;

export interface Ending {
  cluster: Cluster;
  rounds: number;
  settled: boolean;
  /** By name, as are the others. */
  readonly launched: Map<string, PlannedNode>;
  /** Why each went. */
  readonly removed: Map<string, string>;
  /** Why each stays. */
  readonly holds: Map<string, string>;
}

export function playRounds(
  situation: Situation,
  nameIn: (nodePool: string) => string,
  now: number,
  onRound?: (round: number) => void,
): Ending {
  const { cluster, settings } = situation;
  const ending: Ending = {
    cluster,
    rounds: 0,
    settled: false,
    launched: new Map(),
    removed: new Map(),
    holds: new Map(),
  };
  let cursor = 0;
  /** Since the last move. One search may not reach them all. */
  const tried = new Set<string>();
  while (!ending.settled && ending.rounds < MAX_ROUNDS) {
    onRound?.(++ending.rounds);
    const base = { ...planInputOf({ ...situation, cluster: ending.cluster }), inFlight: [] };
    const { candidates, blocked, poolTotals } = surveyNodes(situation, base, now);
    for (const [name, why] of blocked) ending.holds.set(name, why);
    if (removeEmpty(ending, candidates.filter(isEmpty), allowancesFor('Empty', base, now))) continue;

    const allowances = allowancesFor('Underutilized', base, now);
    const allowed = new Map([...allowances].map(([pool, allowance]) => [pool, allowance.allowed]));
    const busy = candidates.filter((candidate) => !isEmpty(candidate));
    const result = searchConsolidation({ base, candidates: busy, allowed, poolTotals, settings, cursor });
    for (const { node, nodePool } of busy) {
      const hold = result.holds.get(node.name);
      if (!hold || hold.reason === 'NotYetConsidered') continue;
      tried.add(node.name);
      ending.holds.set(node.name, hold.reason === 'BudgetSpent' ? heldBy(allowances.get(nodePool)) : hold.message);
    }
    if (result.moves.length > 0) {
      carryOut(ending, base, result.moves, nameIn);
      tried.clear();
    } else {
      ending.settled = result.complete && busy.every(({ node }) => tried.has(node.name));
    }
    cursor = result.cursor;
  }
  return ending;
}

function isEmpty({ pods }: Candidate): boolean {
  return disruptionCost(pods) === 1;
}

function heldBy(allowance: Allowance | undefined): string {
  return `Its budget is spent: ${allowance?.because}.`;
}

/** Says whether any went. Pods that are marked as costing nothing to evict go with their node. */
function removeEmpty(ending: Ending, empty: readonly Candidate[], allowances: ReadonlyMap<string, Allowance>): boolean {
  const removed = new Set<string>();
  for (const [pool, own] of groupBy(empty, ({ nodePool }) => nodePool)) {
    const allowance = allowances.get(pool);
    for (const [index, { node }] of own.entries()) {
      if (index < (allowance?.allowed ?? 0)) removed.add(node.name);
      else ending.holds.set(node.name, heldBy(allowance));
    }
  }
  if (removed.size === 0) return false;
  for (const { node, pods } of empty.filter((candidate) => removed.has(candidate.node.name))) {
    const dropped = `, but for ${countOf(pods.length, 'pod')} marked as free to evict, which this plan leaves out`;
    ending.removed.set(node.name, `Empty${pods.length > 0 ? dropped : ''}`);
  }
  ending.cluster = changedCluster(ending.cluster, { removed, added: [], placements: [] });
  return true;
}

function carryOut(
  ending: Ending,
  base: PlanInput,
  moves: readonly ProposedMove[],
  nameIn: (nodePool: string) => string,
): void {
  const remove = moves.flatMap((move) => move.remove);
  const launches = moves.flatMap(({ newNodes }) => newNodes).map((node) => ({ name: nameIn(node.nodePool), node }));
  const added = launches.map(({ name, node }) => machineOf(name, node, base.pools));
  const replay = replayRemoval(base, remove, added);
  // The moves were replayed on the least room that spot might give. With more, the scheduler may choose otherwise.
  const placements = replay.stranded
    ? [
        ...moves.flatMap((move) => move.placements),
        ...launches.flatMap(({ name, node }) => node.pods.map((pod) => ({ pod, target: name }))),
      ]
    : replay.placements;
  for (const { name, node } of launches) ending.launched.set(name, node);
  for (const { remove, message } of moves) {
    for (const { node } of remove) ending.removed.set(node.name, `Underutilized: ${message}`);
  }
  const removed = new Set(remove.map(({ node }) => node.name));
  ending.cluster = changedCluster(ending.cluster, { removed, added, placements });
}
