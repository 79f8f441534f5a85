/** States a set of lots as a packing problem, with only the offers that no cheaper one makes needless. */

import { groupBy } from '../order.ts';
import { roomWithChoice } from '../scheduling/choice.ts';
import type { Market, OfferSet } from '../scheduling/offer-sets.ts';
import type { Offer } from '../scheduling/offers.ts';
import { addTo, fits, type Vector } from '../scheduling/vectors.ts';
import type { Lot } from './lots.ts';
import type { Item, Kind, Problem, Quota } from './problem.ts';

/** A free offer would make every ratio of worth to price infinite. */
const MIN_PRICE = 1e-6;

export interface Shop {
  readonly market: Market;
  readonly offers: OfferSet;
  readonly priceOf: (offer: Offer) => number;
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

function kindsOf(lots: readonly Lot[], { market, offers, priceOf }: Shop): Kind[] {
  const total = new Float64Array(market.resources.length);
  for (const { size, units } of lots) addTo(total, size, units.length);
  const candidates = cellsOf(lots, offers).flatMap((cell) => {
    const welcome = lots.flatMap((lot, item) => (cell.without(lot.offers).empty ? [{ ...lot, item }] : []));
    const versatile = welcome.filter((lot) => lot.versatile);
    const common = (versatile.length > 0 ? versatile : welcome).reduce((all, lot) => all.and(lot.offers), offers);
    const kind = (offer: Offer, room: Vector, among: typeof welcome): Kind => ({
      price: Math.max(MIN_PRICE, priceOf(offer)),
      // Room beyond all that there is to pack is no reason to prefer a type.
      room: room.map((amount, d) => Math.min(amount, total[d] ?? 0)),
      admits: among.filter(({ size }) => fits(size, room)).map(({ item }) => item),
    });
    return cell.frontier.flatMap((offer) => {
      const free = roomWithChoice(market, common, offer, false);
      const tight = versatile.length > 0 ? roomWithChoice(market, common, offer, true) : free;
      const others =
        tight === free
          ? []
          : [
              kind(
                offer,
                free,
                welcome.filter((lot) => !lot.versatile),
              ),
            ];
      return [kind(offer, tight, welcome), ...others];
    });
  });
  const kept: Kind[] = [];
  for (const kind of candidates.sort((a, b) => a.price - b.price || b.admits.length - a.admits.length)) {
    if (kind.admits.length > 0 && !kept.some((cheaper) => covers(cheaper, kind))) kept.push(kind);
  }
  return kept;
}

/** Divides the offers so that each lot accepts either all of a cell or none of it. */
function cellsOf(lots: readonly Lot[], offers: OfferSet): OfferSet[] {
  let cells = [offers];
  const sets = [...new Set(lots.map((lot) => lot.offers))];
  for (const set of sets)
    cells = cells.flatMap((cell) => [cell.and(set), cell.without(set)]).filter(({ empty }) => !empty);
  return cells.filter((cell) => sets.some((set) => !cell.and(set).empty));
}

function covers(cheaper: Kind, other: Kind): boolean {
  if (!fits(other.room, cheaper.room)) return false;
  const admitted = new Set(cheaper.admits);
  return other.admits.every((item) => admitted.has(item));
}
