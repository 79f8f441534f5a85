/** Bin packing with priced bins, stripped of everything that is particular to Kubernetes. */

import type { Vector } from '../scheduling/vectors.ts';

/** A price must be under this share of another to count as lower: sums of the same prices differ by rounding. */
export const SURELY_CHEAPER = 1 - 1e-9;

/**
 * Something to pack. Items and bin types are named by their index in the problem, and a demand is a count for each
 * item.
 */
export interface Item {
  readonly size: Vector;
  /** The most that one bin may hold. */
  readonly perBin: number;
  /** Caps that it shares with other items. */
  readonly sharedCaps: readonly SharedCap[];
}

/** While a member is in a bin, the weights of all the members there add up to at most its limit. */
export type SharedCap = readonly { readonly item: number; readonly weight: number; readonly limit: number }[];

/** A type of bin, of which any number may be bought. */
export interface BinType {
  readonly price: number;
  readonly room: Vector;
  /** The items that may go in it. Each fits it alone. */
  readonly admits: readonly number[];
}

export interface Problem {
  readonly items: readonly Item[];
  /** Cheapest first. */
  readonly binTypes: readonly BinType[];
}

/** One bin: `counts[i]` of `items[i]`. */
export interface Pattern {
  readonly binType: number;
  readonly price: number;
  readonly items: readonly number[];
  readonly counts: readonly number[];
}

/** Work is counted and not timed, so that the same input always gives the same plan. A step is about one multiplication. */
export interface Meter {
  steps: number;
}

export function costOf(patterns: readonly Pattern[]): number {
  return patterns.reduce((sum, { price }) => sum + price, 0);
}

export function worthOf({ items, counts }: Pattern, values: Float64Array): number {
  let worth = 0;
  for (let i = 0; i < items.length; i++) worth += (values[items[i] ?? 0] ?? 0) * (counts[i] ?? 0);
  return worth;
}

/** Adds the pattern's items to a count by item. */
export function addItems(demand: Int32Array, { items, counts }: Pattern, times: number): void {
  items.forEach((item, i) => {
    demand[item] = (demand[item] ?? 0) + times * (counts[i] ?? 0);
  });
}

/** How many bins like this the demand can fill. */
export function copiesWithin({ items, counts }: Pattern, demand: Int32Array): number {
  return items.reduce(
    (least, item, i) => Math.min(least, Math.floor((demand[item] ?? 0) / (counts[i] ?? 1))),
    Infinity,
  );
}
