/**
 * The linear relaxation: the cheapest way to cover the demand with the patterns known so far, if bins could be bought
 * in fractions. It is a revised simplex with a dense inverse: there is a row for each item, and few enough items for
 * that.
 */

import { type Meter, type Pattern, worthOf } from './problem.ts';

const TOLERANCE = 1e-7;
const NOTHING = 1e-12;
/** Makes each row's demand a little different, which keeps the simplex from stalling on ties. */
const PERTURBATION = 1e-6;
const MAX_PIVOTS_PER_ROW = 20;

/** The `binType` of a pattern that is no real bin, but leaves an item unpacked at a guessed price. */
export const GUESS = -1;
/** The `binType` of a surplus variable, which takes up what a row has too much of. */
const SURPLUS = -2;
const MIN_AMOUNT = 1e-4;
/** Once there are more patterns than the first figure for each row, the best are kept, up to the second. */
const MAX_PATTERNS_PER_ROW = 4;
const KEPT_PATTERNS_PER_ROW = 2;
const MIN_PATTERNS = 20;

export interface Use {
  readonly pattern: Pattern;
  readonly amount: number;
}

export class Relaxation {
  /** By item, its dual value: what packing one more copy would cost. */
  readonly values: Float64Array;
  readonly #meter: Meter;
  readonly #itemOfRow: readonly number[];
  readonly #rowOfItem: Int32Array;
  /** The patterns in use, one for each row, and how many bins of each. */
  readonly #basis: Pattern[];
  readonly #amounts: Float64Array;
  /** The inverse of the matrix whose columns are the basis. */
  readonly #inverse: Float64Array;
  /** By row, how fast its amount falls as the entering pattern's grows. */
  readonly #direction: Float64Array;
  readonly #singles: readonly Pattern[];
  #patterns: Pattern[] = [];

  /** Starts from one pattern for each item that is in demand, holding that item alone. */
  constructor(demand: Int32Array, singles: readonly Pattern[], meter: Meter) {
    const rows = singles.length;
    this.#meter = meter;
    this.values = new Float64Array(demand.length);
    this.#itemOfRow = singles.map(({ items: [item = 0] }) => item);
    this.#rowOfItem = new Int32Array(demand.length);
    this.#inverse = new Float64Array(rows * rows);
    this.#amounts = new Float64Array(rows);
    this.#direction = new Float64Array(rows);
    this.#basis = [...singles];
    this.#singles = singles;
    singles.forEach(({ price, items: [item = 0], counts: [count = 1] }, row) => {
      this.#rowOfItem[item] = row;
      this.#inverse[row * rows + row] = 1 / count;
      this.#amounts[row] = ((demand[item] ?? 0) + PERTURBATION * (1 + row / rows)) / count;
      this.values[item] = price / count;
    });
  }

  /** The real bins in use, most used first. */
  get solution(): Use[] {
    return this.#basis
      .map((pattern, row) => ({ pattern, amount: this.#amounts[row] ?? 0 }))
      .filter(({ pattern, amount }) => pattern.binType >= 0 && amount > MIN_AMOUNT)
      .sort((a, b) => b.amount - a.amount);
  }

  /** Those in use and the most promising of the others. */
  get patterns(): readonly Pattern[] {
    return this.#patterns;
  }

  /** Takes in more patterns, and pivots until no known pattern would lower the cost. */
  improve(patterns: readonly Pattern[]): void {
    const rows = this.#basis.length;
    this.#patterns = this.#patterns.concat(patterns);
    for (let pivots = 0; pivots < MAX_PIVOTS_PER_ROW * rows; pivots++) {
      const entering = this.#surplus() ?? this.#bestBuy();
      if (!entering || !this.#enter(entering)) break;
    }
    if (this.#patterns.length <= MAX_PATTERNS_PER_ROW * rows + MIN_PATTERNS) return;
    const ranked = this.#patterns.map((pattern) => ({ pattern, yield: worthOf(pattern, this.values) / pattern.price }));
    this.#patterns = ranked
      .sort((a, b) => b.yield - a.yield)
      .slice(0, KEPT_PATTERNS_PER_ROW * rows + MIN_PATTERNS)
      .map(({ pattern }) => pattern);
  }

  /** An item with a negative value is one that it would be cheaper to have too much of. */
  #surplus(): Pattern | undefined {
    const item = this.#itemOfRow.find((it) => (this.values[it] ?? 0) < -NOTHING);
    return item === undefined ? undefined : { binType: SURPLUS, price: 0, items: [item], counts: [-1] };
  }

  /** The pattern that is worth most for its price, if any is worth more than it costs. */
  #bestBuy(): Pattern | undefined {
    let best: Pattern | undefined;
    let bestYield = 1 + TOLERANCE;
    for (const single of this.#singles) {
      const yieldOf = (this.values[single.items[0] ?? 0] ?? 0) / single.price;
      if (yieldOf <= bestYield) continue;
      best = single;
      bestYield = yieldOf;
    }
    for (const pattern of this.#patterns) {
      const yieldOf = worthOf(pattern, this.values) / pattern.price;
      this.#meter.steps += pattern.items.length + 2;
      if (yieldOf <= bestYield) continue;
      best = pattern;
      bestYield = yieldOf;
    }
    return best;
  }

  /** One pivot: buys more of the pattern until one in the basis falls to zero, and puts it in that one's place. */
  #enter(pattern: Pattern): boolean {
    const amounts = this.#amounts;
    const direction = this.#directionOf(pattern);
    const rows = amounts.length;
    let leaving = -1;
    let step = Number.POSITIVE_INFINITY;
    for (let row = 0; row < rows; row++) {
      const rate = direction[row] ?? 0;
      if (rate <= TOLERANCE || (amounts[row] ?? 0) / rate >= step) continue;
      step = (amounts[row] ?? 0) / rate;
      leaving = row;
    }
    if (leaving < 0) return false;
    for (let row = 0; row < rows; row++) amounts[row] = Math.max(0, (amounts[row] ?? 0) - step * (direction[row] ?? 0));
    amounts[leaving] = step;
    this.#basis[leaving] = pattern;
    this.#update(leaving, pattern.price - worthOf(pattern, this.values));
    this.#meter.steps += rows * (pattern.items.length + 4);
    return true;
  }

  #directionOf({ items, counts }: Pattern): Float64Array {
    const inverse = this.#inverse;
    const direction = this.#direction.fill(0);
    const rows = direction.length;
    for (let i = 0; i < items.length; i++) {
      const column = (this.#rowOfItem[items[i] ?? 0] ?? 0) * rows;
      const count = counts[i] ?? 0;
      for (let row = 0; row < rows; row++)
        direction[row] = (direction[row] ?? 0) + count * (inverse[column + row] ?? 0);
    }
    return direction;
  }

  /** The inverse is stored column by column, so that a column which the pivot leaves alone costs nothing. */
  #update(leaving: number, reducedCost: number): void {
    const inverse = this.#inverse;
    const direction = this.#direction;
    const rows = direction.length;
    const pivot = direction[leaving] ?? 1;
    for (let column = 0; column < rows; column++) {
      const start = column * rows;
      const factor = (inverse[start + leaving] ?? 0) / pivot;
      if (Math.abs(factor) < NOTHING) continue;
      for (let row = 0; row < rows; row++)
        inverse[start + row] = (inverse[start + row] ?? 0) - factor * (direction[row] ?? 0);
      inverse[start + leaving] = factor;
      const item = this.#itemOfRow[column] ?? 0;
      this.values[item] = (this.values[item] ?? 0) + factor * reducedCost;
      this.#meter.steps += rows >> 1;
    }
  }
}
