/** A forecast is the facts after some decisions, with what was launched and removed on the way. */

import type { Cause } from '../../model/claim.ts';
import type { Pod } from '../../model/cluster/model.ts';
import type { DisruptionFacts, Facts } from '../../model/facts.ts';
import type { PlannedNode, Pool, Unplaced } from '../../model/plan.ts';
import { launchNodes, type NamedNode } from './apply.ts';
import { ALREADY_LEAVING, startingFacts } from './facts.ts';

export interface ForecastLaunch extends NamedNode {
  /** `PendingPods`, `Replacement`, `Replicas` or a move's reason, as in the audit trail. */
  readonly reason: string;
}

export interface Removal extends Cause {
  readonly name: string;
  /** The pods that a move found on the node. */
  readonly pods?: readonly Pod[];
}

export interface Forecast {
  readonly facts: DisruptionFacts;
  /** In order, and with those that were removed again. */
  readonly launches: readonly ForecastLaunch[];
  /** A node whose pods cannot be evicted is listed here, and is still in the facts. */
  readonly removals: readonly Removal[];
  /** As of the last provisioning decision. */
  readonly unplaced: readonly Unplaced[];
  /** What the checker found wrong with any plan. */
  readonly faults: readonly string[];
}

export function startForecast(given: Facts): Forecast {
  const facts = startingFacts(given);
  const removals = facts.claims.flatMap(({ name, deletion }) => (deletion ? { name, ...ALREADY_LEAVING } : []));
  return { facts, launches: [], removals, unplaced: [], faults: [] };
}

/** Also gives the new nodes' names, which no other node of the forecast has had. */
export function withLaunches(
  forecast: Forecast,
  requests: readonly { readonly node: PlannedNode; readonly reason: string }[],
  pools: readonly Pool[],
): { readonly forecast: Forecast; readonly launched: readonly ForecastLaunch[] } {
  const { facts, launches, removals } = forecast;
  const nameIn = nodeNamer([...facts.snapshot.cluster.nodes, ...removals]);
  const launched = requests.map((request) => ({ ...request, name: nameIn(request.node.nodePool) }));
  const next = { ...forecast, facts: launchNodes(facts, launched, pools), launches: [...launches, ...launched] };
  return { forecast: next, launched };
}

/** Gives a function that names each new node of a pool, never as one of these is named. */
export function nodeNamer(existing: readonly { readonly name: string }[]): (nodePool: string) => string {
  const taken = new Set(existing.map(({ name }) => name));
  const counts = new Map<string, number>();
  return (nodePool) => {
    let count = (counts.get(nodePool) ?? 0) + 1;
    while (taken.has(`${nodePool}-new-${count}`)) count++;
    counts.set(nodePool, count);
    return `${nodePool}-new-${count}`;
  };
}
