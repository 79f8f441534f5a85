/** The orders in which evicted pods' successors may reach the scheduler. */

import type { Pod } from '../cluster/model.ts';

export interface Arrival {
  readonly pods: readonly Pod[];
  /** Whether preferences count, the default spread included. A cluster may be set up without them. */
  readonly choosy: boolean;
}

/** The hardest comes first, since most replays fail, and the likeliest last. */
export function arrivalsFrom(nodes: readonly (readonly Pod[])[]): Arrival[] {
  const drains = nodes.map((pods) => pods.toSorted(asDrained));
  const largestLast = drains.toSorted(([a], [b]) => asDrained(b, a));
  const together = drains
    .flatMap((pods) => pods.map((pod, turn) => ({ pod, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ pod }) => pod);
  const orders = [largestLast.flatMap(jostled), ...(nodes.length > 1 ? [drains.flat()] : []), together];
  return orders.flatMap((pods) => [false, true].map((choosy) => ({ pods, choosy })));
}

/** A drain evicts by CPU and then by memory, most first. */
function asDrained(a: Pod | undefined, b: Pod | undefined): number {
  const by = (resource: string) => (b?.shape.requests[resource] ?? 0) - (a?.shape.requests[resource] ?? 0);
  return by('cpu') || by('memory');
}

/** Each pair swapped: successors come from different controllers, so one may overtake another. */
function jostled(pods: readonly Pod[]): Pod[] {
  return pods.map((pod, index) => pods[index % 2 === 0 ? index + 1 : index - 1] ?? pod);
}
