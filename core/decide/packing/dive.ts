/**
 * A diving heuristic, which turns the fractional solution of the linear relaxation into whole bins: buy the bins that
 * the relaxation uses most, and solve it again for the items that are left.
 */

import { addTo, fits } from '../scheduling/vectors.ts';
import { ColumnGenerator } from './column-generation.ts';
import { addItems, copiesWithin, costOf, type Meter, type Pattern, type Problem } from './problem.ts';
import { GUESS, Relaxation, type Use } from './relaxation.ts';

/** The first relaxation's share of the step budget, and in how many stages it is solved, each with fresh guesses. */
const ROOT_SHARE = 0.3;
const ROOT_STAGES = 3;
/** A later relaxation gets this many times an even share of the budget that is left, and at most half of it. */
const FRONT_LOADING = 1.5;
/**
 * The relaxation may leave an item unpacked for a guessed price: this many times its value so far. That stabilizes the
 * values.
 */
const GUESS_MARGIN = 1.1;
const MARGIN_GROWTH = 1.3;
/** No guess falls below this share of the item's first value. */
const GUESS_FLOOR = 0.5;
/** A bin is bought if the relaxation uses this share of it. Once the budget is spent, the lower share will do. */
const SURE_SHARE = 0.7;
const HASTY_SHARE = 0.3;

interface Dive {
  readonly bins: readonly Pattern[];
  /** By item, its value in the first relaxation. */
  readonly values: Float64Array;
}

/** The cheapest bin type that admits an item. */
interface CheapestBin {
  readonly item: number;
  readonly binType: number;
  readonly price: number;
}

export class Diver {
  readonly #problem: Problem;
  readonly #meter: Meter;
  readonly #firstValues: Float64Array;
  readonly #generator: ColumnGenerator;
  readonly #cheapestBins: readonly CheapestBin[];
  /** The steps that one scan of every item in every bin type counts for. */
  readonly #scanSteps: number;

  constructor(problem: Problem, meter: Meter) {
    this.#problem = problem;
    this.#meter = meter;
    this.#firstValues = firstValues(problem);
    this.#generator = new ColumnGenerator(problem, this.#firstValues, meter);
    this.#cheapestBins = cheapestBins(problem);
    this.#scanSteps = problem.binTypes.reduce((sum, { admits }) => sum + admits.length, 0);
  }

  /**
   * Bins that hold all of `wanted`. It starts from the item values of `earlier`. Its first purchase skips the `choice`
   * most used bins, so that a repeated dive finds another solution.
   */
  dive(wanted: Int32Array, budget: number, earlier?: Dive, choice = 0): Dive {
    const demand = wanted.slice();
    const deadline = this.#meter.steps + budget;
    if (earlier) this.#generator.values.set(earlier.values);
    let relaxation = this.#relax(demand, [], ROOT_SHARE * budget, ROOT_STAGES);
    const values = this.#generator.values.slice();
    const bought: Pattern[] = [];
    let best: Pattern[] | undefined;
    for (let skip = choice; ; skip = 0) {
      // One bin for all that is left may beat whatever the dive goes on to find.
      const last = this.#oneBinFor(demand);
      if (last && (!best || costOf(bought) + last.price < costOf(best))) best = [...bought, last];
      const { solution } = relaxation;
      const share = this.#meter.steps > deadline ? HASTY_SHARE : SURE_SHARE;
      const batch = buy(solution.slice(skip % solution.length), demand, share);
      for (const pattern of batch) bought.push(pattern);
      const rows = demand.filter((count) => count > 0).length;
      if (rows === 0) return { bins: best && costOf(best) <= costOf(bought) ? best : bought, values };
      const binsLeft = solution.reduce((sum, { amount }) => sum + amount, -batch.length);
      const roundsLeft = Math.min(rows, Math.max(1, binsLeft));
      const steps = (deadline - this.#meter.steps) * Math.min(0.5, FRONT_LOADING / roundsLeft);
      const known = relaxation.patterns.map((pattern) => clipped(pattern, demand)).filter(holdsAny);
      relaxation = this.#relax(demand, known, steps, 1);
    }
  }

  /** Solves the relaxation. The guessed prices are raised until the solution uses at least one real bin. */
  #relax(demand: Int32Array, patterns: readonly Pattern[], steps: number, stages: number): Relaxation {
    const deadline = this.#meter.steps + steps;
    let known = patterns;
    for (let stagesLeft = stages, margin = GUESS_MARGIN; ; stagesLeft--) {
      const relaxation = new Relaxation(demand, this.#singles(demand, margin), this.#meter);
      relaxation.improve(known);
      const now = this.#meter.steps;
      this.#generator.feed(relaxation, demand, now + (deadline - now) / Math.max(1, stagesLeft));
      known = relaxation.patterns;
      if (relaxation.solution.length === 0) margin *= MARGIN_GROWTH;
      else if (stagesLeft <= 1) return relaxation;
    }
  }

  /**
   * The relaxation's starting basis: for each item in demand, the cheapest bin for one copy, or its guessed price if
   * lower.
   */
  #singles(demand: Int32Array, margin: number): Pattern[] {
    const singles: Pattern[] = [];
    for (const { item, binType, price } of this.#cheapestBins) {
      if (!demand[item]) continue;
      const guess = margin * Math.max(this.#generator.values[item] ?? 0, GUESS_FLOOR * (this.#firstValues[item] ?? 0));
      singles.push({
        binType: guess < price ? GUESS : binType,
        price: Math.min(guess, price),
        items: [item],
        counts: [1],
      });
    }
    this.#meter.steps += this.#scanSteps;
    return singles;
  }

  /** The cheapest bin that takes all that is left. */
  #oneBinFor(demand: Int32Array): Pattern | undefined {
    const { items, binTypes } = this.#problem;
    if (items.some(({ perBin }, item) => (demand[item] ?? 0) > perBin)) return undefined;
    const load = new Float64Array(items[0]?.size.length ?? 0);
    for (const [item, { size }] of items.entries()) addTo(load, size, demand[item]);
    const total = demand.reduce((sum, count) => sum + count, 0);
    for (const [binType, { room }] of binTypes.entries()) {
      if (!fits(load, room)) continue;
      const pattern = this.#generator.knapsack.fill(binType, this.#generator.values, demand);
      if (pattern.counts.reduce((sum, count) => sum + count, 0) === total) return pattern;
    }
    return undefined;
  }
}

/**
 * Buys the bins that the solution uses at least `share` of, and always the first. Takes their items out of `demand`.
 */
function buy(uses: readonly Use[], demand: Int32Array, share: number): Pattern[] {
  const batch: Pattern[] = [];
  for (const { pattern, amount } of uses) {
    const sure = Math.min(Math.floor(amount + 1 - share), copiesWithin(pattern, demand));
    const copies = batch.length === 0 ? Math.max(1, sure) : sure;
    for (let copy = 0; copy < copies; copy++) batch.push(pattern);
    addItems(demand, pattern, -copies);
  }
  return batch;
}

/** What each item would cost in the bin type that suits it best, if that bin were full of copies of it. */
function firstValues({ items, binTypes }: Problem): Float64Array {
  const values = new Float64Array(items.length).fill(binTypes.at(-1)?.price ?? 0);
  for (const { price, room, admits } of binTypes) {
    for (const item of admits) {
      const share = items[item]?.size.reduce((most, amount, d) => Math.max(most, amount / (room[d] || 1)), 0) || 1;
      values[item] = Math.min(values[item] ?? price, price * share);
    }
  }
  return values;
}

function cheapestBins({ binTypes }: Problem): CheapestBin[] {
  const cheapest = new Map<number, CheapestBin>();
  binTypes.forEach(({ price, admits }, binType) => {
    for (const item of admits) if (!cheapest.has(item)) cheapest.set(item, { item, binType, price });
  });
  return [...cheapest.values()];
}

/** The pattern without what is no longer in demand. */
function clipped(pattern: Pattern, demand: Int32Array): Pattern {
  const items: number[] = [];
  const counts: number[] = [];
  pattern.items.forEach((item, i) => {
    const count = Math.min(pattern.counts[i] ?? 0, demand[item] ?? 0);
    if (count === 0) return;
    items.push(item);
    counts.push(count);
  });
  return { binType: pattern.binType, price: pattern.price, items, counts };
}

function holdsAny({ items }: Pattern): boolean {
  return items.length > 0;
}
