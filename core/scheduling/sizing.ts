/** Finds the cheapest offer that holds a load and leaves the launch enough to choose from. */

import type { Sizing } from './drafts.ts';
import type { Allowance, Hold } from './limits.ts';
import { type Market, type OfferSet, peersOf, type Split } from './offer-sets.ts';
import type { Offer } from './offers.ts';
import { fits, type Vector } from './vectors.ts';

/** With fewer types than this, a spot launch is much likelier to fail or to be interrupted. */
const SPOT_TYPES = 15;
/** The most types that one launch may name. */
export const MAX_OPTIONS = 60;

export interface SizingRequest {
  readonly offers: OfferSet;
  readonly load: Vector;
  /** The node is settled in one domain of each. */
  readonly splits: readonly Split[];
  /** If it is a spot node, SPOT_TYPES types must hold it. */
  readonly versatile: boolean;
  /** `minValues` may be lowered to what can be reached. */
  readonly bestEffort: boolean;
  /** What the node is now, if it is growing. It never gets cheaper, and keeps any `minValues` that it has reached. */
  readonly current?: Sizing;
}

export function sizeNode(request: SizingRequest, market: Market, allowance: Allowance): Sizing | undefined {
  const { load, splits, current } = request;
  const usable = (offer: Offer) => fits(load, offer.room) && allowance.allows(offer, current?.hold);
  for (let rest = request.offers; ; ) {
    const offer = firstOf(rest, current?.hold[0].rank ?? 0, usable);
    if (!offer) return undefined;
    const offers = splits.reduce((all, split) => all.and(peersOf(split, offer)), request.offers);
    if (request.versatile && !hasSpotChoice(market, offers, offer, load)) return undefined;
    if (offer.template.minValues.length === 0) return { offers, hold: [offer], minValuesRelaxed: false };
    const siblings = offers.and(templateOffers(market, offer));
    const hold = holdFor(offer, siblings, usable);
    const minValuesRelaxed = offer.template.minValues.some(({ key, count }) => {
      return valuesIn(hold, key) < count;
    });
    if (!minValuesRelaxed || (current ? keepsValues(hold, current) : request.bestEffort)) {
      return { offers, hold, minValuesRelaxed };
    }
    rest = rest.without(siblings);
  }
}

/** Whether the offer is not spot, or SPOT_TYPES spot types of its pool hold the load. */
export function hasSpotChoice(market: Market, offers: OfferSet, offer: Offer, load: Vector): boolean {
  if (offer.offering.capacityType !== 'spot') return true;
  const types = new Set<unknown>();
  const spot = market.where('spot', ({ offering }) => offering.capacityType === 'spot');
  const enough = ({ room, type }: Offer) => fits(load, room) && types.add(type).size >= SPOT_TYPES;
  const siblings = offers.and(spot).and(templateOffers(market, offer));
  return siblings.offers.findLast(enough) !== undefined;
}

/** Whether a pod of this size would have that choice on a node of its own. */
export function isVersatile(market: Market, offers: OfferSet, size: Vector): boolean {
  const spot = offers.and(market.where('spot', ({ offering }) => offering.capacityType === 'spot'));
  const cheapest = spot.offers.find(({ room }) => fits(size, room));
  return cheapest !== undefined && hasSpotChoice(market, offers, cheapest, size);
}

/** The offers of the same pool, with the same custom labels. A launch chooses only among those. */
export function templateOffers(market: Market, offer: Offer): OfferSet {
  return peersOf(
    market.split('template', ({ template }) => JSON.stringify(template.labels)),
    offer,
  );
}

function firstOf(set: OfferSet, fromRank: number, test: (offer: Offer) => boolean): Offer | undefined {
  const { offers } = set;
  for (let position = set.positionOf(fromRank); position < offers.length; position++) {
    const offer = offers[position];
    if (offer && test(offer)) return offer;
  }
  return undefined;
}

/** The offer, and the cheapest others that each add a value which `minValues` still lacks. */
function holdFor(first: Offer, siblings: OfferSet, usable: (offer: Offer) => boolean): Hold {
  const wanted = first.template.minValues.map(({ key, count }) => ({ key, count, seen: new Set<string>() }));
  const hold: Offer[] = [];
  firstOf(siblings, first.rank, (offer) => {
    if (offer !== first && (offer.offering.reservation || !usable(offer))) return false;
    const adds = wanted.some(({ key, count, seen }) => {
      const value = offer.read(key);
      return seen.size < count && value !== undefined && !seen.has(value);
    });
    if (!adds) return false;
    if (offer !== first) hold.push(offer);
    for (const { key, seen } of wanted) {
      const value = offer.read(key);
      if (value !== undefined) seen.add(value);
    }
    return hold.length + 1 >= MAX_OPTIONS || wanted.every(({ count, seen }) => seen.size >= count);
  });
  return [first, ...hold];
}

export function valuesIn(offers: readonly Offer[], key: string): number {
  return new Set(offers.flatMap(({ read }) => read(key) ?? [])).size;
}

function keepsValues(hold: Hold, current: Sizing): boolean {
  return (
    current.minValuesRelaxed &&
    hold[0].template.minValues.every(
      ({ key, count }) => valuesIn(hold, key) >= Math.min(count, valuesIn(current.hold, key)),
    )
  );
}
