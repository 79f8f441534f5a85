/** Fills one bin with as much value as it can find quickly: greedily, and then by exchanges. */

import type { BinType, Meter, Pattern, Problem, SharedCap } from './problem.ts';

const MAX_EXCHANGES = 6;
/** Each greedy step takes this share of the copies that fit, so that later steps can correct the balance. */
const BATCH_SHARE = 0.4;
/** How fast the weight of a resource that is left over falls, and the least that it may be. */
const LEARNING_RATE = 2;
const MIN_SCARCITY = 0.02;
const MIN_GAIN = 1e-9;
/** Keeps a resource that has run out from dividing by zero. */
const TRACE = 1e-9;
/** The steps that a fill counts for on the meter, besides those of its search. */
const STEPS_PER_FILL = 200;
const STEPS_PER_ADMITTED_ITEM = 4;

export class Knapsack {
  readonly #problem: Problem;
  readonly #meter: Meter;
  /** The number of resources. */
  readonly #width: number;
  /** Item by item, in one array, because this is the planner's innermost loop. */
  readonly #sizes: Float64Array;
  /** By bin type, a weight for each resource, which is high if it has lately been the one that runs out. */
  readonly #scarcities: Float64Array[];

  // The rest describes the bin that is being filled. It is made once, and used again for each bin.
  /** By resource, the room that is left. */
  readonly #free: Float64Array;
  /** By resource, what using one unit of that room counts against an item's value. */
  readonly #rates: Float64Array;
  /** By item, the copies in the bin, and how many more the demand and `perBin` allow. */
  readonly #taken: Int32Array;
  readonly #spare: Int32Array;
  /** Its first `#usefulCount` entries are the items that the bin admits and that are in demand. */
  readonly #useful: Int32Array;
  /** Those of them that a greedy fill has not yet ruled out. */
  readonly #fitting: Int32Array;
  #usefulCount = 0;

  constructor(problem: Problem, meter: Meter) {
    const { items, binTypes } = problem;
    this.#problem = problem;
    this.#meter = meter;
    this.#width = items[0]?.size.length ?? 0;
    this.#sizes = Float64Array.from(items.flatMap(({ size }) => [...size]));
    // The count of pods, third among the resources, seldom runs out.
    this.#scarcities = binTypes.map(() => new Float64Array(this.#width).fill(1).fill(MIN_SCARCITY, 2, 3));
    this.#free = new Float64Array(this.#width);
    this.#rates = new Float64Array(this.#width);
    this.#taken = new Int32Array(items.length);
    this.#spare = new Int32Array(items.length);
    this.#useful = new Int32Array(items.length);
    this.#fitting = new Int32Array(items.length);
  }

  /** A bin of this type with at most `demand` of each item, built on as much of `start` as it can take. */
  fill(
    typeIndex: number,
    values: Float64Array,
    demand: Int32Array,
    start?: Pick<Pattern, 'items' | 'counts'>,
  ): Pattern {
    const binType = this.#problem.binTypes[typeIndex];
    const scarcity = this.#scarcities[typeIndex];
    if (!binType || !scarcity) throw new Error(`there is no bin type ${typeIndex}`);
    this.#empty(binType, demand);
    start?.items.forEach((item, i) => {
      this.#take(item, Math.min(start.counts[i] ?? 0, this.#copiesThatFit(item)));
    });
    this.#fillGreedily(values, scarcity);
    if (!start) this.#learn(scarcity, binType.room);
    for (let round = 0; round < MAX_EXCHANGES && this.#exchange(values); round++) this.#fillGreedily(values, scarcity);
    this.#meter.steps += STEPS_PER_FILL + STEPS_PER_ADMITTED_ITEM * binType.admits.length;
    return this.#contents(typeIndex, binType.price);
  }

  #empty({ room, admits }: BinType, demand: Int32Array): void {
    this.#free.set(room);
    this.#taken.fill(0);
    this.#spare.fill(0);
    this.#usefulCount = 0;
    for (const item of admits) {
      if (!demand[item]) continue;
      this.#spare[item] = Math.min(demand[item], this.#problem.items[item]?.perBin ?? 0);
      this.#useful[this.#usefulCount++] = item;
    }
  }

  #contents(binType: number, price: number): Pattern {
    const items: number[] = [];
    const counts: number[] = [];
    for (let i = 0; i < this.#usefulCount; i++) {
      const item = this.#useful[i] ?? 0;
      const count = this.#taken[item] ?? 0;
      if (count === 0) continue;
      items.push(item);
      counts.push(count);
    }
    return { binType, price, items, counts };
  }

  /** Takes the item with the most value for the share of the remaining room that it uses, until none fits. */
  #fillGreedily(values: Float64Array, scarcity: Float64Array): void {
    const width = this.#width;
    const sizes = this.#sizes;
    const free = this.#free;
    const rates = this.#rates;
    const fitting = this.#fitting;
    let count = this.#usefulCount;
    for (let i = 0; i < count; i++) fitting[i] = this.#useful[i] ?? 0;
    for (;;) {
      this.#meter.steps += count * width;
      for (let d = 0; d < width; d++) rates[d] = (scarcity[d] ?? 0) / ((free[d] ?? 0) + TRACE);
      let best = -1;
      let bestScore = Number.NEGATIVE_INFINITY;
      let kept = 0;
      for (let i = 0; i < count; i++) {
        const item = fitting[i] ?? 0;
        if (this.#spare[item] === 0) continue;
        let cost = 0;
        let d = 0;
        for (; d < width; d++) {
          const amount = sizes[item * width + d] ?? 0;
          if (amount > (free[d] ?? 0)) break;
          cost += amount * (rates[d] ?? 0);
        }
        if (d < width) continue;
        const score = (values[item] ?? 0) / cost;
        if (score > bestScore) {
          if (this.#allowedBySharedCaps(item) < 1) continue;
          best = item;
          bestScore = score;
        }
        fitting[kept++] = item;
      }
      count = kept;
      if (best < 0) return;
      this.#take(best, Math.ceil(this.#copiesThatFit(best) * BATCH_SHARE));
    }
  }

  /** Makes the best trade of one item in the bin for copies of another, if any gains. */
  #exchange(values: Float64Array): boolean {
    let bestGain = MIN_GAIN;
    let bestOut = -1;
    let bestIn = -1;
    let bestCopies = 0;
    const useful = this.#useful;
    for (let o = 0; o < this.#usefulCount; o++) {
      const out = useful[o] ?? 0;
      if (this.#taken[out] === 0) continue;
      this.#take(out, -1);
      this.#meter.steps += this.#usefulCount * this.#width;
      const lost = values[out] ?? 0;
      for (let i = 0; i < this.#usefulCount; i++) {
        const item = useful[i] ?? 0;
        const value = values[item] ?? 0;
        if (value * (this.#spare[item] ?? 0) - lost <= bestGain) continue;
        const copies = this.#copiesThatFit(item);
        if (value * copies - lost <= bestGain) continue;
        bestGain = value * copies - lost;
        bestOut = out;
        bestIn = item;
        bestCopies = copies;
      }
      this.#take(out, 1);
    }
    if (bestOut < 0) return false;
    this.#take(bestOut, -1);
    this.#take(bestIn, bestCopies);
    return true;
  }

  #copiesThatFit(item: number): number {
    let copies = this.#spare[item] ?? 0;
    for (let d = 0; d < this.#width; d++) {
      const amount = this.#sizes[item * this.#width + d] ?? 0;
      const free = this.#free[d] ?? 0;
      if (amount > free) return 0;
      if (amount * copies > free) copies = Math.floor(free / amount);
    }
    return Math.min(copies, this.#allowedBySharedCaps(item));
  }

  #allowedBySharedCaps(item: number): number {
    let copies = this.#spare[item] ?? 0;
    const sharedCaps = this.#problem.items[item]?.sharedCaps;
    if (!sharedCaps?.length) return copies;
    for (const sharedCap of sharedCaps) {
      const allowed = this.#allowedBy(sharedCap, item);
      if (allowed === 0) return 0;
      copies = Math.min(copies, allowed);
    }
    return copies;
  }

  #allowedBy(sharedCap: SharedCap, item: number): number {
    let used = 0;
    let own = 0;
    let limit = Number.POSITIVE_INFINITY;
    for (const member of sharedCap) {
      const taken = this.#taken[member.item] ?? 0;
      used += taken * member.weight;
      if (member.item === item) own = member.weight;
      if (member.item === item || taken > 0) limit = Math.min(limit, member.limit);
    }
    this.#meter.steps += sharedCap.length;
    if (used + own > limit) return 0;
    return own > 0 ? Math.floor((limit - used) / own) : Number.POSITIVE_INFINITY;
  }

  #take(item: number, copies: number): void {
    this.#taken[item] = (this.#taken[item] ?? 0) + copies;
    this.#spare[item] = (this.#spare[item] ?? 0) - copies;
    for (let d = 0; d < this.#width; d++) {
      this.#free[d] = (this.#free[d] ?? 0) - copies * (this.#sizes[item * this.#width + d] ?? 0);
    }
  }

  /** A resource that was left over counts for less next time. */
  #learn(scarcity: Float64Array, room: Float64Array): void {
    let most = 0;
    for (let d = 0; d < this.#width; d++) {
      scarcity[d] = (scarcity[d] ?? 0) * Math.exp((-LEARNING_RATE * (this.#free[d] ?? 0)) / ((room[d] ?? 0) + TRACE));
      most = Math.max(most, scarcity[d] ?? 0);
    }
    for (let d = 0; d < this.#width; d++) scarcity[d] = Math.max(MIN_SCARCITY, (scarcity[d] ?? 0) / most);
  }
}
