/**
 * Finds the cheapest bins exactly, by dynamic programming, for a demand so small that every division of it can be
 * tried.
 */

import { addTo, fits } from '../scheduling/vectors.ts';
import type { Meter, Pattern, Problem } from './problem.ts';

/** The most pairs of a subset of the demand and a subset of that subset to try. Nine different items make 19,683. */
const MAX_DIVISIONS = 20_000;

/** A part (subset) of the demand is coded as a mixed-radix number, with one digit for each item: its count. */
interface Digit {
  readonly item: number;
  readonly most: number;
  readonly place: number;
}

export function isSmall(demand: Int32Array): boolean {
  return demand.reduce((divisions, count) => (divisions * (count + 1) * (count + 2)) / 2, 1) <= MAX_DIVISIONS;
}

export function solveExactly(problem: Problem, demand: Int32Array, meter: Meter): Pattern[] {
  const digits: Digit[] = [];
  let partCount = 1;
  demand.forEach((most, item) => {
    if (most > 0) digits.push({ item, most, place: partCount });
    partCount *= most + 1;
  });
  const bins = cheapestBins(problem, digits, partCount, meter);
  // The cheapest way to hold each part is one bin for some of it, and the cheapest way to hold the rest.
  const costs = new Float64Array(partCount).fill(Number.POSITIVE_INFINITY, 1);
  const firstParts = new Int32Array(partCount);
  for (let whole = 1; whole < partCount; whole++) {
    const parts = partsOf(whole, digits);
    for (const part of parts) {
      const cost = (bins[part]?.price ?? Number.POSITIVE_INFINITY) + (costs[whole - part] ?? 0);
      // Larger parts come later, so that of equal plans the one with fewer bins is kept.
      if (cost > (costs[whole] ?? 0) * (1 + 1e-9)) continue;
      costs[whole] = cost;
      firstParts[whole] = part;
    }
    meter.steps += 2 * parts.length;
  }
  const chosen: Pattern[] = [];
  for (let rest = partCount - 1; rest > 0; ) {
    const part = firstParts[rest] ?? 0;
    const bin = bins[part];
    if (!bin) break;
    chosen.push(bin);
    rest -= part;
  }
  return chosen;
}

function countIn(part: number, { most, place }: Digit): number {
  return Math.floor(part / place) % (most + 1);
}

/** Every part of a part, the empty one and the whole included, in rising order. */
function partsOf(whole: number, digits: readonly Digit[]): number[] {
  const parts = [0];
  for (const digit of digits) {
    const added = parts.length * countIn(whole, digit);
    const before = parts.length;
    for (let index = 0; index < added; index++) parts.push((parts[parts.length - before] ?? 0) + digit.place);
  }
  return parts;
}

/** For each part, the cheapest bin that holds all of it, if one does. */
function cheapestBins(
  problem: Problem,
  digits: readonly Digit[],
  partCount: number,
  meter: Meter,
): (Pattern | undefined)[] {
  const { items, binTypes } = problem;
  // A set of the items in demand, as one bit for each digit.
  const maskOf = (some: readonly number[]) =>
    digits.reduce((mask, { item }, bit) => mask | (Number(some.includes(item)) << bit), 0);
  const admitted = binTypes.map(({ admits }) => maskOf(admits));
  const load = new Float64Array(items[0]?.size.length ?? 0);
  const bins: (Pattern | undefined)[] = [undefined];
  for (let part = 1; part < partCount; part++) {
    const present = digits.filter((digit) => countIn(part, digit) > 0);
    const contents = { items: present.map(({ item }) => item), counts: present.map((digit) => countIn(part, digit)) };
    load.fill(0);
    for (const digit of present) addTo(load, items[digit.item]?.size ?? load, countIn(part, digit));
    const mask = maskOf(contents.items);
    const binType = binTypes.findIndex(
      ({ room }, index) => ((admitted[index] ?? 0) & mask) === mask && fits(load, room),
    );
    const price = binTypes[binType]?.price;
    bins.push(price !== undefined && keepsCaps(problem, contents) ? { binType, price, ...contents } : undefined);
  }
  meter.steps += partCount * (binTypes.length + 100);
  return bins;
}

function keepsCaps(problem: Problem, { items, counts }: Pick<Pattern, 'items' | 'counts'>): boolean {
  const countOf = (item: number) => counts[items.indexOf(item)] ?? 0;
  return items.every((item) => {
    const { perBin = 0, sharedCaps = [] } = problem.items[item] ?? {};
    return (
      countOf(item) <= perBin &&
      sharedCaps.every((sharedCap) => {
        const used = sharedCap.reduce((sum, member) => sum + member.weight * countOf(member.item), 0);
        return sharedCap.every((member) => member.item !== item || used <= member.limit);
      })
    );
  });
}
