/** The hosts that may take any pod of a plan, in the order in which first fit tries them. */

import type { Taint } from '../../apis/kubernetes/objects.ts';
import { formatTaint, isSoft, tolerates } from '../../apis/kubernetes/taints.ts';
import { countWhile, firstOfEach } from '../../base/collections.ts';
import { once } from '../../base/memo.ts';
import type { Host } from './hosts.ts';
import type { PodConstraints } from './pod-constraints.ts';
import { ceilingOf, fits, scalarSizeOf, type Vector } from './vectors.ts';

/** Full hosts are dropped each time that pods have been placed to this share of the hosts' number. */
const REVIEW_SHARE = 0.05;

export class OpenHosts {
  /** In the cluster's order. Those without room for the smallest of the plan's pods are left out. */
  readonly all: readonly Host[];
  readonly #any: SortedHosts;
  /** In a rollout nearly every node has a `PreferNoSchedule` taint, and each pod first looks for one without. */
  readonly #withoutSoftTaints: SortedHosts;
  /** One of each. */
  readonly #softTaints: () => readonly Taint[];

  constructor(hosts: readonly Host[], sizes: readonly Vector[], width: number) {
    const least = new Float64Array(width).map((_, d) =>
      sizes.reduce((lowest, size) => Math.min(lowest, size[d] ?? 0), Number.POSITIVE_INFINITY),
    );
    this.all = hosts.filter(({ open, room }) => open && fits(least, room));
    this.#any = new SortedHosts(() => this.all, least);
    this.#withoutSoftTaints = new SortedHosts(() => this.all.filter(({ taints }) => !taints.some(isSoft)), least);
    this.#softTaints = once(() =>
      firstOfEach(
        this.all.flatMap(({ taints }) => taints.filter(isSoft)),
        formatTaint,
      ),
    );
  }

  noteFilled(host: Host): void {
    this.#any.noteFilled(host);
    this.#withoutSoftTaints.noteFilled(host);
  }

  /** Tightest first, as they are now, without some of those that are plainly too full or are to be avoided. */
  mightHold({ podClass: { size, shape }, avoidsSoftTaints }: PodConstraints): Host[] {
    const soft = avoidsSoftTaints ? this.#softTaints() : [];
    const avoidsAll = soft.length > 0 && !soft.some((taint) => tolerates(shape.tolerations, taint));
    return (avoidsAll ? this.#withoutSoftTaints : this.#any).mightHold(size);
  }
}

class SortedHosts {
  readonly #hostsOf: () => readonly Host[];
  readonly #least: Vector;
  /** No host has more of a resource free. */
  #ceiling: Vector | undefined;
  #filledSinceCeiling = 0;
  #sorted: Host[] | undefined;
  /** Those that have taken a pod since they were last sorted. */
  readonly #filled = new Set<Host>();

  constructor(hostsOf: () => readonly Host[], least: Vector) {
    this.#hostsOf = hostsOf;
    this.#least = least;
  }

  noteFilled(host: Host): void {
    if (this.#sorted) this.#filled.add(host);
    this.#filledSinceCeiling++;
  }

  mightHold(size: Vector): Host[] {
    let sorted = this.#inOrder();
    if (!this.#ceiling || this.#filledSinceCeiling > REVIEW_SHARE * sorted.length) {
      sorted = sorted.filter(({ room }) => fits(this.#least, room));
      this.#sorted = sorted;
      this.#ceiling = ceilingOf(sorted, size.length);
      this.#filledSinceCeiling = 0;
    }
    if (!fits(size, this.#ceiling)) return [];
    const scalarSize = scalarSizeOf(size);
    return sorted.slice(countWhile(sorted, (host) => !host.inFlight && host.scalarRoom < scalarSize));
  }

  /** A host only ever moves forwards, and few do at a time, so they are moved one by one. */
  #inOrder(): Host[] {
    this.#sorted ??= this.#hostsOf().toSorted(tightestFirst);
    const sorted = this.#sorted;
    const positions = [...this.#filled].map((host) => sorted.indexOf(host)).sort((a, b) => a - b);
    for (const position of positions) {
      const host = sorted[position];
      if (!host) continue;
      const target = countWhile(sorted, (other) => tightestFirst(other, host) <= 0, position);
      sorted.splice(position, 1);
      sorted.splice(target, 0, host);
    }
    this.#filled.clear();
    return sorted;
  }
}

/** Running nodes before those in flight, and within each the one with the least room left first. */
function tightestFirst(a: Host, b: Host): number {
  return Number(!b.inFlight) - Number(!a.inFlight) || a.scalarRoom - b.scalarRoom;
}
