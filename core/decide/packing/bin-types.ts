/** States pods and offers as a bin packing problem. An offer becomes a bin type unless a cheaper one is as good. */

import { groupBy } from '../../base/collections.ts';
import { roomWithChoice } from '../scheduling/flexibility.ts';
import type { OfferIndex, OfferSet } from '../scheduling/offer-sets.ts';
import type { Offer } from '../scheduling/offers.ts';
import { addTo, fits, type Vector } from '../scheduling/vectors.ts';
import type { PodItem } from './pod-items.ts';
import type { BinType, Item, Problem, SharedCap } from './problem.ts';

/** A free offer would make every ratio of worth to price infinite. */
const MIN_PRICE = 1e-6;

/** What may be bought, and the prices that the search goes by. */
export interface BinSource {
  readonly offerIndex: OfferIndex;
  readonly offers: OfferSet;
  readonly priceOf: (offer: Offer) => number;
}

/** With its index in the problem's items. */
interface Numbered extends PodItem {
  readonly item: number;
}

export function problemOf(podItems: readonly PodItem[], source: BinSource): Problem {
  return { items: itemsOf(podItems), binTypes: binTypesOf(podItems, source) };
}

function itemsOf(podItems: readonly PodItem[]): Item[] {
  const counterUses = podItems.flatMap((podItem, item) => podItem.counterUses.map((use) => ({ ...use, item })));
  const sharedCaps = groupBy(counterUses, ({ counter }) => counter);
  return podItems.map(({ size, counterUses: own, units }) => ({
    size,
    perBin: Math.min(
      units.length,
      ...own.filter(({ weight }) => weight > 0).map((it) => Math.floor(it.limit / it.weight)),
    ),
    sharedCaps: own
      .map(({ counter }): SharedCap => sharedCaps.get(counter) ?? [])
      .filter((sharedCap) => sharedCap.length > 1),
  }));
}

function binTypesOf(podItems: readonly PodItem[], source: BinSource): BinType[] {
  const total = new Float64Array(source.offerIndex.resources.length);
  for (const { size, units } of podItems) addTo(total, size, units.length);
  const numbered = podItems.map((podItem, item) => ({ ...podItem, item }));
  const candidates = cellsOf(podItems, source.offers).flatMap((cell) => {
    const accepting = numbered.filter((podItem) => cell.without(podItem.offers).empty);
    return binTypesIn(cell, accepting, total, source);
  });
  const kept: BinType[] = [];
  for (const binType of candidates.sort((a, b) => a.price - b.price || b.admits.length - a.admits.length)) {
    if (binType.admits.length > 0 && !kept.some((cheaper) => covers(cheaper, binType))) kept.push(binType);
  }
  return kept;
}

/**
 * The bin types for one cell's offers. A spot offer may give two: one with less room, so that enough other spot types
 * hold its load too, and one with all its room for the pods that need no such choice.
 */
function binTypesIn(
  cell: OfferSet,
  podItems: readonly Numbered[],
  total: Vector,
  { offerIndex, offers, priceOf }: BinSource,
): BinType[] {
  const spotFlexible = podItems.filter((podItem) => podItem.spotFlexible);
  const others = podItems.filter((podItem) => !podItem.spotFlexible);
  const common = (spotFlexible.length > 0 ? spotFlexible : podItems).reduce(
    (all, podItem) => all.and(podItem.offers),
    offers,
  );
  const binTypeOf = (offer: Offer, room: Vector, among: readonly Numbered[]): BinType => ({
    price: Math.max(MIN_PRICE, priceOf(offer)),
    // Room beyond all that there is to pack is no reason to prefer a type.
    room: room.map((amount, d) => Math.min(amount, total[d] ?? 0)),
    admits: itemsFitting(among, room),
  });
  return cell.frontier.flatMap((offer) => {
    const free = roomWithChoice(offerIndex, common, offer, false);
    const tight = spotFlexible.length > 0 ? roomWithChoice(offerIndex, common, offer, true) : free;
    const forAll = binTypeOf(offer, tight, podItems);
    return tight === free ? [forAll] : [forAll, binTypeOf(offer, free, others)];
  });
}

function itemsFitting(podItems: readonly Numbered[], room: Vector): number[] {
  const items: number[] = [];
  for (const { size, item } of podItems) if (fits(size, room)) items.push(item);
  return items;
}

/** Divides the offers into cells, such that each item accepts either all the offers of a cell or none of them. */
function cellsOf(podItems: readonly PodItem[], offers: OfferSet): OfferSet[] {
  let cells = [offers];
  const sets = [...new Set(podItems.map((podItem) => podItem.offers))];
  for (const set of sets)
    cells = cells.flatMap((cell) => [cell.and(set), cell.without(set)]).filter(({ empty }) => !empty);
  return cells.filter((cell) => sets.some((set) => cell.overlaps(set)));
}

function covers(cheaper: BinType, other: BinType): boolean {
  if (other.admits.length > cheaper.admits.length || !fits(other.room, cheaper.room)) return false;
  const admitted = new Set(cheaper.admits);
  return other.admits.every((item) => admitted.has(item));
}
