/** Column generation: looks for bins whose contents are worth more than they cost, at the relaxation's item values. */

import { Knapsack } from './knapsack.ts';
import { addItems, copiesWithin, type Meter, type Pattern, type Problem, worthOf } from './problem.ts';
import type { Relaxation } from './relaxation.ts';

/** Between sweeps over all bin types, only this many of the best are tried. */
const SHORTLIST = 6;
const ROUNDS_PER_SWEEP = 8;
/** For each type on the shortlist, how many further bins are filled from the items that the best bin leaves. */
const FOLLOW_UPS = 2;
/** Values swing from round to round, so bins are filled by an average in which the past has this weight. */
const SMOOTHING = 0.7;
const WORTHWHILE = 1.0002;
/** After this many rounds in a row without a find, the relaxation is taken to be solved. */
const MAX_MISSES = 4;

export class ColumnGenerator {
  /** By item, the smoothed value. */
  readonly values: Float64Array;
  readonly knapsack: Knapsack;
  readonly #meter: Meter;
  /** By bin type, the worth of the last bin filled, divided by its price. */
  readonly #yields: Float64Array;
  readonly #binTypes: number[];
  #round = 0;

  constructor(problem: Problem, values: Float64Array, meter: Meter) {
    this.values = values.slice();
    this.knapsack = new Knapsack(problem, meter);
    this.#meter = meter;
    this.#yields = new Float64Array(problem.binTypes.length);
    this.#binTypes = problem.binTypes.map((_, binType) => binType);
  }

  /** Adds bins to the relaxation until no better one is found or the deadline, in steps, has passed. */
  feed(relaxation: Relaxation, demand: Int32Array, deadline: number): void {
    let misses = 0;
    do {
      // After a round that found nothing, smooth less: the average may be what hides a good bin.
      const past = this.#round === 0 ? 1 : SMOOTHING / (1 + misses * misses);
      for (let item = 0; item < demand.length; item++) {
        if (demand[item])
          this.values[item] = past * (this.values[item] ?? 0) + (1 - past) * (relaxation.values[item] ?? 0);
      }
      const gains = (pattern: Pattern) => worthOf(pattern, relaxation.values) > WORTHWHILE * pattern.price;
      const lastTry = misses === MAX_MISSES - 1;
      const found = this.#fresh(demand, this.#round++ % ROUNDS_PER_SWEEP === 0 || lastTry).filter(gains);
      found.push(...this.#followUps(found, demand, gains));
      if (found.length === 0 && lastTry) found.push(...this.#seeded(relaxation, demand, deadline).filter(gains));
      misses = found.length > 0 ? 0 : misses + 1;
      relaxation.improve(found);
    } while (misses < MAX_MISSES && this.#meter.steps < deadline);
  }

  /** One bin of each type, filled from empty, the best first. */
  #fresh(demand: Int32Array, sweep: boolean): Pattern[] {
    const yieldOf = (binType: number) => this.#yields[binType] ?? 0;
    const binTypes = sweep
      ? this.#binTypes
      : this.#binTypes.sort((a, b) => yieldOf(b) - yieldOf(a)).slice(0, SHORTLIST);
    const patterns = binTypes.map((binType) => this.knapsack.fill(binType, this.values, demand));
    for (const pattern of patterns) this.#yields[pattern.binType] = worthOf(pattern, this.values) / pattern.price;
    return patterns.sort((a, b) => yieldOf(b.binType) - yieldOf(a.binType));
  }

  /**
   * Bins filled from empty all take the same few valuable items. These take the other items, so the relaxation can use
   * them together with the best bin.
   */
  #followUps(found: readonly Pattern[], demand: Int32Array, gains: (pattern: Pattern) => boolean): Pattern[] {
    const [best] = found;
    if (!best) return [];
    const left = demand.slice();
    addItems(left, best, -copiesWithin(best, left));
    const more: Pattern[] = [];
    for (let turn = 0; turn < FOLLOW_UPS; turn++) {
      for (const { binType } of found.slice(0, SHORTLIST)) {
        const pattern = this.knapsack.fill(binType, this.values, left);
        if (!gains(pattern)) continue;
        more.push(pattern);
        addItems(left, pattern, -copiesWithin(pattern, left));
      }
    }
    return more;
  }

  /** Greedy filling misses the best bins where few items fit in one. These start from a bin in use, or from one item. */
  #seeded({ solution, values }: Relaxation, demand: Int32Array, deadline: number): Pattern[] {
    const found = solution.map(({ pattern }) => this.knapsack.fill(pattern.binType, values, demand, pattern));
    for (const binType of this.#binTypes) {
      if (this.#meter.steps > deadline) break;
      const { items } = this.knapsack.fill(binType, values, demand);
      if (items.length === 0) continue;
      demand.forEach((count, item) => {
        if (count > 0) found.push(this.knapsack.fill(binType, values, demand, { items: [item], counts: [1] }));
      });
    }
    return found;
  }
}
