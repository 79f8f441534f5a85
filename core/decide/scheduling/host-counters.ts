/**
 * Rules about the pods on one node. Host ports, attach limits, and anti-affinity and spread by hostname all come down
 * to a cap on a counter.
 */

/** Something that is counted on each node: the pods that a selector matches, or the volumes of a driver. */
export interface HostCounter {
  readonly id: number;
  /** Over all nodes. */
  total: number;
}

/** A pod adds this much to a counter on its node. */
export interface Increment {
  readonly counter: HostCounter;
  readonly weight: number;
}

/** A pod may be on a node only if the counter there, with the pod added, is at most the limit. */
export interface Cap {
  readonly counter: HostCounter;
  limit: number;
  /** It also restricts the pods that come later, as required anti-affinity does. A preference or a spread does not. */
  readonly lasting: boolean;
}

/** What a pod does to the counters of its node, and what it needs of them. */
export interface Footprint {
  readonly increments: readonly Increment[];
  readonly caps: readonly Cap[];
}

function weightIn(increments: readonly Increment[], counter: HostCounter): number {
  for (const increment of increments) if (increment.counter === counter) return increment.weight;
  return 0;
}

/** The value of each counter on one node, and the caps that its pods have put on them. */
export class HostCounts {
  #counts: Map<HostCounter, number> | undefined;
  #limits: Map<HostCounter, number> | undefined;

  count(counter: HostCounter): number {
    return this.#counts?.get(counter) ?? 0;
  }

  admits({ increments, caps }: Footprint): boolean {
    for (const { counter, limit } of caps)
      if (this.count(counter) + weightIn(increments, counter) > limit) return false;
    for (const { counter, weight } of increments) {
      if (this.count(counter) + weight > (this.#limits?.get(counter) ?? Number.POSITIVE_INFINITY)) return false;
    }
    return true;
  }

  add({ increments, caps }: Footprint): void {
    for (const { counter, weight } of increments) this.increment(counter, weight);
    for (const { counter, limit, lasting } of caps) if (lasting) this.cap(counter, limit);
  }

  increment(counter: HostCounter, weight: number): void {
    this.#counts ??= new Map();
    this.#counts.set(counter, this.count(counter) + weight);
  }

  cap(counter: HostCounter, limit: number): void {
    this.#limits ??= new Map();
    this.#limits.set(counter, Math.min(limit, this.#limits.get(counter) ?? limit));
  }
}
