/**
 * The bin packing solver: one dive (see dive.ts) for all the items, then further dives that each repack a few bins, the
 * most wasteful among them.
 */

import { Diver } from './dive.ts';
import { isSmall, solveExactly } from './exact.ts';
import { addItems, costOf, type Meter, type Pattern, type Problem, SURELY_CHEAPER, worthOf } from './problem.ts';

const FIRST_DIVE_SHARE = 0.7;
const LATER_DIVE_SHARE = 1 / 30;
const MAX_FRUITLESS_DIVES = 20;
/** A later dive takes up to this many of the most wasteful bins, and this many others for them to trade with. */
const WORST_BINS = 3;
const OTHER_BINS = 2;

/** Bins that hold exactly the demand. Every item in demand must be admitted by some bin type. */
export function solve(problem: Problem, demand: Int32Array, budget: number): readonly Pattern[] {
  const meter: Meter = { steps: 0 };
  if (isSmall(demand)) return solveExactly(problem, demand, meter);
  const diver = new Diver(problem, meter);
  const first = diver.dive(demand, budget * FIRST_DIVE_SHARE);
  const mostWastefulFirst = (bins: readonly Pattern[]) =>
    bins
      .map((bin) => ({ bin, waste: bin.price - worthOf(bin, first.values) }))
      .sort((a, b) => b.waste - a.waste)
      .map(({ bin }) => bin);
  let bins = mostWastefulFirst(first.bins);
  for (let round = 0, fruitless = 0; meter.steps < budget && fruitless < MAX_FRUITLESS_DIVES; round++) {
    const { taken, kept } = pick(bins, round);
    const freed = new Int32Array(demand.length);
    for (const bin of taken) addItems(freed, bin, 1);
    const others = isSmall(freed)
      ? solveExactly(problem, freed, meter)
      : diver.dive(freed, budget * LATER_DIVE_SHARE, first, fruitless).bins;
    const cheaper = costOf(others) < costOf(taken) * SURELY_CHEAPER;
    if (cheaper) bins = mostWastefulFirst([...kept, ...others]);
    fruitless = cheaper ? 0 : fruitless + 1;
    meter.steps += bins.length;
  }
  return bins;
}

/**
 * Picks the bins to repack: the most wasteful, and others by strides, which vary from round to round without
 * randomness.
 */
function pick(bins: readonly Pattern[], round: number): { taken: Pattern[]; kept: Pattern[] } {
  const kept = [...bins];
  const taken = kept.splice(0, 1 + (round % WORST_BINS));
  for (let other = 0; other < OTHER_BINS && kept.length > 0; other++) {
    taken.push(...kept.splice((7 * round + 13 * other) % kept.length, 1));
  }
  return { taken, kept };
}
