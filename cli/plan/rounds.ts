/** Rounds of consolidation. Each removes what the budgets allow, and its pods go where kube-scheduler would put them. */

import { countOf } from '../../core/base/count.ts';
import type { Candidate, ProposedMove } from '../../core/decide/consolidation/model.ts';
import { inFlightNodeOf } from '../../core/decide/consolidation/planned-nodes.ts';
import { changedCluster } from '../../core/decide/consolidation/projection.ts';
import { simulateScheduler } from '../../core/decide/consolidation/scheduler-model.ts';
import { searchConsolidation } from '../../core/decide/consolidation/search.ts';
import { allows, searchAllowance } from '../../core/decide/disruption/allowances.ts';
import { hasController, isEmpty } from '../../core/decide/disruption/empty.ts';
import { goingTogether, withinBudget } from '../../core/decide/disruption-methods/emptiness.ts';
import type { Cluster } from '../../core/model/cluster/model.ts';
import type { PlanInput, PlannedNode } from '../../core/model/plan.ts';
import { budgetsFor, type PoolBudget, surveyNodes } from './candidates.ts';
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
  readonly blockers: Map<string, string>;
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
    blockers: new Map(),
  };
  let cursor = 0;
  /** Since the last move. One search may not reach them all. */
  const tried = new Set<string>();
  while (!ending.settled && ending.rounds < MAX_ROUNDS) {
    ending.rounds++;
    onRound?.(ending.rounds);
    const input = planInputOf({ ...situation, cluster: ending.cluster });
    // A node that is still starting may never arrive, so it is no place for a pod that has one.
    const base = { ...input, inFlight: [], closed: new Set(input.inFlight.flatMap(({ nodeName }) => nodeName ?? [])) };
    const { candidates, blocked, poolTotals } = surveyNodes(situation, base, now);
    for (const [name, why] of blocked) ending.blockers.set(name, why);
    const empty = candidates.filter((candidate) => isEmpty(candidate, () => base));
    if (removeEmpty(ending, base, empty, budgetsFor('Empty', base, now))) continue;

    const budgets = budgetsFor('Underutilized', base, now);
    const allowed = new Map([...budgets].map(([pool, budget]) => [pool, searchAllowance(budget)]));
    const busy = candidates.filter((candidate) => {
      const budget = budgets.get(candidate.nodePool);
      if (!budget || empty.includes(candidate)) return false;
      if (allows(budget, [candidate.node])) return true;
      ending.blockers.set(candidate.node.name, budget.whenSpent);
      return false;
    });
    const result = searchConsolidation({ base, candidates: busy, allowed, poolTotals, settings, cursor });
    for (const { node, nodePool } of busy) {
      const blocker = result.blockers.get(node.name);
      if (!blocker || blocker.reason === 'NotYetConsidered') continue;
      tried.add(node.name);
      const spent = blocker.reason === 'BudgetSpent' ? budgets.get(nodePool)?.whenSpent : undefined;
      ending.blockers.set(node.name, spent ?? blocker.message);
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

/** Says whether any went. Pods that cost nothing to evict move to other nodes, if they have a controller. */
function removeEmpty(
  ending: Ending,
  base: PlanInput,
  empty: readonly Candidate[],
  budgets: ReadonlyMap<string, PoolBudget>,
): boolean {
  const allowed = [...budgets].flatMap(([pool, budget]) => {
    const own = empty.filter(({ nodePool }) => nodePool === pool);
    for (const { node } of own) ending.blockers.set(node.name, budget.whenSpent);
    return withinBudget(own, budget);
  });
  const going = goingTogether(allowed);
  if (going.length === 0) return false;
  for (const { node, pods } of going) {
    const but = pods.length > 0 ? `, but for ${countOf(pods.length, 'pod')} marked as free to evict` : '';
    ending.removed.set(node.name, `Empty${but}`);
  }
  const remove = going.map((candidate) => ({ ...candidate, pods: candidate.pods.filter(hasController) }));
  const { placements } = simulateScheduler(base, remove, []);
  const removed = new Set(going.map(({ node }) => node.name));
  ending.cluster = changedCluster(ending.cluster, { removed, added: [], placements });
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
  const added = launches.map(({ name, node }) => inFlightNodeOf(name, node, base.pools));
  const replay = simulateScheduler(base, remove, added);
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
