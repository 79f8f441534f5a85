/** The orders in which evicted pods' successors may reach the scheduler. Each node is drained large pods first. */

import type { Pod } from '../cluster/model.ts';
import { BASIC_RESOURCES, bulkOf, toVector } from '../scheduling/vectors.ts';

export interface Arrival {
  readonly pods: readonly Pod[];
  /** Whether preferences count, the default spread included. A cluster may be set up without them. */
  readonly choosy: boolean;
}

/** The hardest comes first, since most replays fail, and the likeliest last. */
export function arrivalsFrom(nodes: readonly (readonly Pod[])[]): Arrival[] {
  const drains = nodes.map((pods) => {
    return pods
      .map((pod) => ({ pod, bulk: bulkOf(toVector(pod.shape.requests, BASIC_RESOURCES)) }))
      .sort((a, b) => b.bulk - a.bulk);
  });
  const largestLast = drains.toSorted((a, b) => (a[0]?.bulk ?? 0) - (b[0]?.bulk ?? 0));
  const together = drains
    .flatMap((pods) => pods.map(({ pod }, turn) => ({ pod, turn })))
    .sort((a, b) => a.turn - b.turn);
  const orders = nodes.length > 1 ? [largestLast.flat(), drains.flat(), together] : drains;
  return orders.flatMap((order) => [false, true].map((choosy) => ({ pods: order.map(({ pod }) => pod), choosy })));
}
