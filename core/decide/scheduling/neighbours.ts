/** Rules about the pods on one node. Host ports, attach limits, anti-affinity and spread by hostname are all caps. */

/** A kind of pod, or of volume, that is counted on each node. */
export interface HostTally {
  readonly id: number;
  /** Over all nodes. */
  total: number;
}

/** A pod adds this much to a tally. */
export interface Mark {
  readonly tally: HostTally;
  readonly weight: number;
}

/** With this pod on a node, the tally there may be at most the limit. */
export interface Cap {
  readonly tally: HostTally;
  limit: number;
  /** It also binds the pods that come later. A preference or a spread does not. */
  readonly lasting: boolean;
}

export interface Conduct {
  readonly marks: readonly Mark[];
  readonly caps: readonly Cap[];
}

function weightIn(marks: readonly Mark[], tally: HostTally): number {
  for (const mark of marks) if (mark.tally === tally) return mark.weight;
  return 0;
}

/** The tallies of one node, and the caps that its pods put on them. */
export class Neighbours {
  #counts: Map<HostTally, number> | undefined;
  #limits: Map<HostTally, number> | undefined;

  count(tally: HostTally): number {
    return this.#counts?.get(tally) ?? 0;
  }

  admits({ marks, caps }: Conduct): boolean {
    for (const { tally, limit } of caps) if (this.count(tally) + weightIn(marks, tally) > limit) return false;
    for (const { tally, weight } of marks) {
      if (this.count(tally) + weight > (this.#limits?.get(tally) ?? Number.POSITIVE_INFINITY)) return false;
    }
    return true;
  }

  add({ marks, caps }: Conduct): void {
    for (const { tally, weight } of marks) this.mark(tally, weight);
    for (const { tally, limit, lasting } of caps) if (lasting) this.cap(tally, limit);
  }

  mark(tally: HostTally, weight: number): void {
    this.#counts ??= new Map();
    this.#counts.set(tally, this.count(tally) + weight);
  }

  cap(tally: HostTally, limit: number): void {
    this.#limits ??= new Map();
    this.#limits.set(tally, Math.min(limit, this.#limits.get(tally) ?? limit));
  }
}
