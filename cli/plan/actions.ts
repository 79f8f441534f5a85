/** What happens to each node. The text and the JSON are both written from these. */

import { groupBy } from '../../core/base/collections.ts';
import { countOf } from '../../core/base/count.ts';
import { toMicrodollar } from '../../core/base/money.ts';
import { sumOf } from '../../core/decide/consolidation/savings.ts';
import type { Pod } from '../../core/model/cluster/model.ts';
import { belongsToNode, isMovable } from '../../core/model/cluster/pods.ts';
import type { LaunchOption, Plan, PlanInput, PlannedNode } from '../../core/model/plan.ts';
import type { NodeFacts } from './nodes.ts';

export interface Action extends NodeFacts {
  /** `hold` keeps a node that would be removed if something did not stand in the way. */
  readonly kind: 'keep' | 'create' | 'remove' | 'hold';
  /** The pods that it ends up with, DaemonSet pods aside. */
  readonly pods: readonly Pod[];
  /** Absent for a node to which nothing happens. */
  readonly reason?: string;
  /** For a new node: the other types that hold its pods, cheapest first. */
  readonly alternatives?: readonly LaunchOption[];
  /** For a new node. */
  readonly planned?: PlannedNode;
}

/** `removals` has the reasons of the leaving nodes that this very plan removes. */
export function existingNodeActions(
  nodes: readonly NodeFacts[],
  { cluster, leaving, pods }: PlanInput,
  plan: Plan,
  removals: ReadonlyMap<string, string>,
): Action[] {
  const bound = groupBy(
    cluster.pods.filter((pod) => pod.nodeName && !pod.finished && !belongsToNode(pod)),
    ({ nodeName }) => nodeName,
  );
  const placed = placedPods(plan);
  const moving = new Set(pods);
  return nodes.map((node) => {
    if (leaving.has(node.name)) {
      const held = (bound.get(node.name) ?? []).filter((pod) => isMovable(pod) && !moving.has(pod));
      const wait = held.length > 0 ? `, once a PDB or do-not-disrupt lets ${countOf(held.length, 'pod')} go` : '';
      return {
        ...node,
        kind: 'remove',
        pods: held,
        reason: `${removals.get(node.name) ?? 'already being removed'}${wait}`,
      };
    }
    const arrivals = placed.get(node.name) ?? [];
    const reason = arrivals.length > 0 ? `has room for ${describePods(arrivals)}` : undefined;
    return { ...node, kind: 'keep', pods: [...(bound.get(node.name) ?? []), ...arrivals], reason };
  });
}

export function placedPods({ placements }: Plan): Map<string, Pod[]> {
  return new Map(
    [...groupBy(placements, ({ target }) => target)].map(([target, group]) => [target, group.map(({ pod }) => pod)]),
  );
}

export function createAction(name: string, planned: PlannedNode): Action {
  const { nodePool, pods, options } = planned;
  const [cheapest, ...alternatives] = options;
  const { zone, capacityType, price: pricePerHour } = cheapest?.offerings[0] ?? {};
  const reason = `${describePods(pods)} ${pods.length === 1 ? 'fits' : 'fit'} no existing node`;
  return {
    kind: 'create',
    name,
    nodePool,
    instanceType: cheapest?.instanceType,
    zone,
    capacityType,
    pricePerHour,
    pods,
    reason,
    alternatives,
    planned,
  };
}

function describePods(pods: readonly Pod[]): string {
  return countOf(pods.length, pods.some(({ nodeName }) => nodeName) ? 'pod' : 'pending pod');
}

/** Gives a function that names each new node of a pool, never as an existing node is named. */
export function nodeNamer(existing: readonly NodeFacts[]): (nodePool: string) => string {
  const taken = new Set(existing.map(({ name }) => name));
  const counts = new Map<string, number>();
  return (nodePool) => {
    let count = (counts.get(nodePool) ?? 0) + 1;
    while (taken.has(`${nodePool}-new-${count}`)) count++;
    counts.set(nodePool, count);
    return `${nodePool}-new-${count}`;
  };
}

/** Dollars an hour before and after, without the nodes that have no price. */
export function costsOf(actions: readonly Action[]): { readonly before: number; readonly after: number } {
  const without = (left: Action['kind']): number =>
    toMicrodollar(sumOf(actions, ({ kind, pricePerHour = 0 }) => (kind === left ? 0 : pricePerHour)));
  return { before: without('create'), after: without('remove') };
}
