/** States a set of lots as a packing problem, with only the offers that no cheaper one makes needless. */

import { groupBy } from '../../base/collections.ts';
import { roomWithChoice } from '../scheduling/choice.ts';
import type { OfferIndex, OfferSet } from '../scheduling/offer-sets.ts';
import type { Offer } from '../scheduling/offers.ts';
import { addTo, fits, type Vector } from '../scheduling/vectors.ts';
import type { Lot } from './lots.ts';
import type { Item, Kind, Problem, Quota } from './problem.ts';

/** A free offer would make every ratio of worth to price infinite. */
const MIN_PRICE = 1e-6;

/** What may be bought, and the prices that the search goes by. */
export interface Shop {
  readonly offerIndex: OfferIndex;
  readonly offers: OfferSet;
  readonly priceOf: (offer: Offer) => number;
}

/** A lot, with its index in the problem. */
interface Numbered extends Lot {
  readonly item: number;
}

export function problemOf(lots: readonly Lot[], shop: Shop): Problem {
  return { items: itemsOf(lots), kinds: kindsOf(lots, shop) };
}

function itemsOf(lots: readonly Lot[]): Item[] {
  const stakes = lots.flatMap((lot, item) => lot.stakes.map((stake) => ({ ...stake, item })));
  const quotas = groupBy(stakes, ({ tally }) => tally);
  return lots.map(({ size, stakes: own, units }) => ({
    size,
    perBin: Math.min(
      units.length,
      ...own.filter(({ weight }) => weight > 0).map((it) => Math.floor(it.limit / it.weight)),
    ),
    quotas: own.map(({ tally }): Quota => quotas.get(tally) ?? []).filter((quota) => quota.length > 1),
  }));
}

function kindsOf(lots: readonly Lot[], shop: Shop): Kind[] {
  const total = new Float64Array(shop.offerIndex.resources.length);
  for (const { size, units } of lots) addTo(total, size, units.length);
  const numbered = lots.map((lot, item) => ({ ...lot, item }));
  const candidates = cellsOf(lots, shop.offers).flatMap((cell) => {
    const welcome = numbered.filter((lot) => cell.without(lot.offers).empty);
    return kindsIn(cell, welcome, total, shop);
  });
  const kept: Kind[] = [];
  for (const kind of candidates.sort((a, b) => a.price - b.price || b.admits.length - a.admits.length)) {
    if (kind.admits.length > 0 && !kept.some((cheaper) => covers(cheaper, kind))) kept.push(kind);
  }
  return kept;
}

/** A spot offer may give two kinds: one with less room, which keeps enough types, and one for lots that need none. */
function kindsIn(
  cell: OfferSet,
  lots: readonly Numbered[],
  total: Vector,
  { offerIndex, offers, priceOf }: Shop,
): Kind[] {
  const spotFlexible = lots.filter((lot) => lot.spotFlexible);
  const others = lots.filter((lot) => !lot.spotFlexible);
  const common = (spotFlexible.length > 0 ? spotFlexible : lots).reduce((all, lot) => all.and(lot.offers), offers);
  const kindOf = (offer: Offer, room: Vector, among: readonly Numbered[]): Kind => ({
    price: Math.max(MIN_PRICE, priceOf(offer)),
    // Room beyond all that there is to pack is no reason to prefer a type.
    room: room.map((amount, d) => Math.min(amount, total[d] ?? 0)),
    admits: itemsFitting(among, room),
  });
  return cell.frontier.flatMap((offer) => {
    const free = roomWithChoice(offerIndex, common, offer, false);
    const tight = spotFlexible.length > 0 ? roomWithChoice(offerIndex, common, offer, true) : free;
    const forAll = kindOf(offer, tight, lots);
    return tight === free ? [forAll] : [forAll, kindOf(offer, free, others)];
  });
}

function itemsFitting(lots: readonly Numbered[], room: Vector): number[] {
  const items: number[] = [];
  for (const { size, item } of lots) if (fits(size, room)) items.push(item);
  return items;
}

/** Divides the offers so that each lot accepts either all of a cell or none of it. */
function cellsOf(lots: readonly Lot[], offers: OfferSet): OfferSet[] {
  let cells = [offers];
  const sets = [...new Set(lots.map((lot) => lot.offers))];
  for (const set of sets)
    cells = cells.flatMap((cell) => [cell.and(set), cell.without(set)]).filter(({ empty }) => !empty);
  return cells.filter((cell) => sets.some((set) => cell.overlaps(set)));
}

function covers(cheaper: Kind, other: Kind): boolean {
  if (other.admits.length > cheaper.admits.length || !fits(other.room, cheaper.room)) return false;
  const admitted = new Set(cheaper.admits);
  return other.admits.every((item) => admitted.has(item));
}
