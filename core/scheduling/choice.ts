/** How much choice a launch must have: a pool's `minValues`, and enough types for spot. */

import { labelValue } from '../kubernetes/selectors.ts';
import { memo } from '../memo.ts';
import { type Market, type OfferSet, peersOf } from './offer-sets.ts';
import type { Offer } from './offers.ts';
import { canonicalKey } from './requirements.ts';
import { fits, type Vector } from './vectors.ts';

/** With fewer types than this, a spot launch is much likelier to fail or to be interrupted. */
export const SPOT_TYPES = 15;
/** The most types that one launch may name. */
export const MAX_OPTIONS = 60;
const AMPLE_TYPES = 8;

const scarcities = new WeakMap<Offer, Map<number, number>>();
const rooms = new WeakMap<OfferSet, Map<number, Vector>>();

/** The offers of the same pool, with the same custom labels. A launch chooses only among those. */
export function templateOffers(market: Market, offer: Offer): OfferSet {
  return peersOf(
    market.split('template', ({ template }) => template.id),
    offer,
  );
}

/** Whether the offer is not spot, or SPOT_TYPES spot types of its pool hold the load. */
export function hasSpotChoice(market: Market, offers: OfferSet, offer: Offer, load: Vector): boolean {
  if (!isSpot(offer)) return true;
  const types = new Set<unknown>();
  const siblings = offers.and(market.where('spot', isSpot)).and(templateOffers(market, offer));
  return (
    siblings.offers.findLast(({ room, type }) => fits(load, room) && types.add(type).size >= SPOT_TYPES) !== undefined
  );
}

/** Whether a pod of this size would have that choice on a node of its own. */
export function isVersatile(market: Market, offers: OfferSet, size: Vector): boolean {
  const cheapest = offers.and(market.where('spot', isSpot)).frontier.find(({ room }) => fits(size, room));
  return cheapest !== undefined && hasSpotChoice(market, offers, cheapest, size);
}

/** From 0 to 1, how far short of AMPLE_TYPES are the types that have the offer's room within the price cap. */
export function scarcityOf(market: Market, offer: Offer, priceCap: number): number {
  return memo(
    memo(scarcities, offer, () => new Map<number, number>()),
    priceCap,
    () => {
      const siblings = templateOffers(market, offer);
      const types = new Set<unknown>();
      for (let position = siblings.positionOf(offer.rank); types.size < AMPLE_TYPES; position++) {
        const other = siblings.offers[position];
        if (!other || other.price > offer.price * priceCap) break;
        if (fits(offer.room, other.room)) types.add(other.type);
      }
      return 1 - types.size / AMPLE_TYPES;
    },
  );
}

/** Counts the values of a pool's `minValues` keys as offers are added. */
export class Variety {
  readonly #wanted: { key: string; count: number; seen: Set<string> }[];

  constructor(first: Offer, others: readonly Offer[] = []) {
    this.#wanted = first.template.minValues.map(({ key, count }) => ({ key, count, seen: new Set() }));
    for (const offer of [first, ...others]) this.add(offer);
  }

  get enough(): boolean {
    return this.#wanted.every(({ count, seen }) => seen.size >= count);
  }

  /** Each key, with the number of values reached, up to the number asked for. */
  get reached(): { key: string; count: number; asked: number }[] {
    return this.#wanted.map(({ key, count, seen }) => ({ key, count: Math.min(count, seen.size), asked: count }));
  }

  /** Adds the offer if it has a value that is still lacking, and says whether it did. */
  add(offer: Offer): boolean {
    const lacks = ({ key, count, seen }: { key: string; count: number; seen: Set<string> }) =>
      seen.size < count && valuesOf(offer, key).some((value) => !seen.has(value));
    if (!this.#wanted.some(lacks)) return false;
    for (const { key, seen } of this.#wanted) for (const value of valuesOf(offer, key)) seen.add(value);
    return true;
  }
}

/** As in Karpenter, a type counts for every zone and capacity type that it is offered in. */
function valuesOf({ type, offering, read }: Offer, written: string): string[] {
  const key = canonicalKey(written);
  if (labelValue(offering.labels, key) !== undefined)
    return type.offerings.flatMap((it) => labelValue(it.labels, key) ?? []);
  const value = read(written);
  return value === undefined ? [] : [value];
}

/** As much of the offer's room as can be filled while enough of the other offers still hold the load. */
export function roomWithChoice(market: Market, offers: OfferSet, offer: Offer, versatile: boolean): Vector {
  const spot = versatile && isSpot(offer);
  if (!spot && offer.template.minValues.length === 0) return offer.room;
  const siblings = offers.and(templateOffers(market, offer));
  const known = memo(rooms, siblings, () => new Map<number, Vector>());
  return memo(known, 2 * offer.rank + Number(spot), () => {
    const room = offer.room.slice();
    const variety = new Variety(offer);
    const spotTypes = new Set([offer.type]);
    const lacksSpot = () => spot && spotTypes.size < SPOT_TYPES;
    for (const other of roomiestFirst(siblings.offers, offer.room)) {
      if (variety.enough && !lacksSpot()) break;
      const addsSpot = lacksSpot() && isSpot(other) && !spotTypes.has(other.type);
      if (addsSpot) spotTypes.add(other.type);
      if (!variety.add(other) && !addsSpot) continue;
      for (let d = 0; d < room.length; d++) room[d] = Math.min(room[d] ?? 0, other.room[d] ?? 0);
    }
    return fits(offer.room, room) ? offer.room : room;
  });
}

/** Those that hold all of the room come first, then the others by the share of it that they hold. */
function* roomiestFirst(offers: readonly Offer[], room: Vector): Generator<Offer> {
  const smaller: Offer[] = [];
  for (const offer of offers.toReversed()) {
    if (fits(room, offer.room)) yield offer;
    else smaller.push(offer);
  }
  const shareOf = (offer: Offer) =>
    room.reduce((least, amount, d) => Math.min(least, amount > 0 ? (offer.room[d] ?? 0) / amount : 1), 1);
  const ranked = smaller.map((offer) => ({ offer, share: shareOf(offer) })).sort((a, b) => b.share - a.share);
  for (const { offer } of ranked) yield offer;
}

function isSpot({ offering }: Offer): boolean {
  return offering.capacityType === 'spot';
}
