/** How many instance types a launch must be able to choose among: a pool's `minValues`, and enough types for spot. */

import { labelValue } from '../../apis/kubernetes/selectors.ts';
import { memo } from '../../base/memo.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import { licensedPrice } from '../instance-types/price.ts';
import { type OfferIndex, type OfferSet, peersOf } from './offer-sets.ts';
import type { Offer } from './offers.ts';
import { canonicalKey } from './requirements.ts';
import { fits, type Vector } from './vectors.ts';

/** With fewer types than this, a spot launch is much likelier to fail or to be interrupted. */
export const SPOT_TYPES = 15;
/** The most types that one launch may name. */
export const MAX_OPTIONS = 60;
/** An offer is not scarce if this many instance types could be launched in its place. */
const AMPLE_TYPES = 8;

/** Cache of `scarcityOf`, by offer and then by price cap. */
const scarcities = new WeakMap<Offer, Map<number, number>>();
/** Cache of `roomWithChoice`, by the set of offers to choose among and then by the offer that is bought. */
const rooms = new WeakMap<OfferSet, Map<string, Vector>>();

/** One of a pool's `minValues`, with the values found so far. */
interface MinValuesKey {
  readonly key: string;
  readonly count: number;
  readonly seen: Set<string>;
}

/** The offers of the same pool, with the same custom labels. A launch chooses only among those. */
export function templateOffers(offerIndex: OfferIndex, offer: Offer): OfferSet {
  const byTemplate = offerIndex.split('template', ({ template }) => template.id);
  return peersOf(byTemplate, offer);
}

/** Whether at least SPOT_TYPES spot types of the offer's template hold the load. Always true if it is not spot. */
export function hasSpotChoice(offerIndex: OfferIndex, offers: OfferSet, offer: Offer, load: Vector): boolean {
  if (!isSpot(offer)) return true;
  const siblings = offers.and(offerIndex.where('spot', isSpot)).and(templateOffers(offerIndex, offer));
  const types = new Set<InstanceType>();
  // From the dearest down, since those are the likeliest to have the room.
  const last = siblings.sizes.findLast(({ room, type }) => fits(load, room) && types.add(type).size >= SPOT_TYPES);
  return last !== undefined;
}

/** Whether a pod of this size, alone on a node, could choose among SPOT_TYPES spot types. */
export function isSpotFlexible(offerIndex: OfferIndex, offers: OfferSet, size: Vector): boolean {
  const cheapest = offers.and(offerIndex.where('spot', isSpot)).frontier.find(({ room }) => fits(size, room));
  return cheapest !== undefined && hasSpotChoice(offerIndex, offers, cheapest, size);
}

/** How few types could replace the offer, with as much room and within the price cap: 0 if ample, near 1 if none. */
export function scarcityOf(offerIndex: OfferIndex, offer: Offer, priceCap: number): number {
  const byCap = memo(scarcities, offer, () => new Map<number, number>());
  return memo(byCap, priceCap, () => {
    const siblings = templateOffers(offerIndex, offer);
    return 1 - countAlternatives(offer, siblings, licensedPrice(offer.type, offer.offering) * priceCap) / AMPLE_TYPES;
  });
}

/** Counts the offer's own type too, and stops at AMPLE_TYPES. */
function countAlternatives({ rank, room }: Offer, siblings: OfferSet, maxPrice: number): number {
  const { offers } = siblings;
  const types = new Set<InstanceType>();
  for (let position = siblings.positionOf(rank); position < offers.length && types.size < AMPLE_TYPES; position++) {
    const other = offers[position];
    if (!other || licensedPrice(other.type, other.offering) > maxPrice) break;
    if (fits(room, other.room)) types.add(other.type);
  }
  return types.size;
}

/** Counts the values of a pool's `minValues` keys as offers are added. */
export class MinValuesTracker {
  readonly #wanted: readonly MinValuesKey[];

  constructor(first: Offer, others: readonly Offer[] = []) {
    this.#wanted = first.template.minValues.map(({ key, count }) => ({ key, count, seen: new Set() }));
    if (this.satisfied) return;
    for (const offer of [first, ...others]) this.add(offer);
  }

  get satisfied(): boolean {
    return this.#wanted.every(({ count, seen }) => seen.size >= count);
  }

  /** Each key, with the number of values reached, up to the number asked for. */
  get reached(): { key: string; count: number; asked: number }[] {
    return this.#wanted.map(({ key, count, seen }) => ({ key, count: Math.min(count, seen.size), asked: count }));
  }

  /** Adds the offer if it has a value that is still lacking, and says whether it did. */
  add(offer: Offer): boolean {
    const lacks = ({ key, count, seen }: MinValuesKey) =>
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

/**
 * How far a node of this offer may be filled while enough other types, for spot and `minValues`, still hold its pods.
 */
export function roomWithChoice(offerIndex: OfferIndex, offers: OfferSet, offer: Offer, spotFlexible: boolean): Vector {
  const spot = spotFlexible && isSpot(offer);
  if (!spot && offer.template.minValues.length === 0) return offer.room;
  const siblings = offers.and(templateOffers(offerIndex, offer));
  const known = memo(rooms, siblings, () => new Map<string, Vector>());
  return memo(known, `${offer.rank} ${spot}`, () => commonRoom(offer, siblings, spot));
}

/** The smallest room, resource by resource, among the offer and the roomiest alternatives that it needs. */
function commonRoom(offer: Offer, siblings: OfferSet, needsSpotTypes: boolean): Vector {
  const room = offer.room.slice();
  const tracker = new MinValuesTracker(offer);
  const spotTypes = new Set([offer.type]);
  const lacksSpot = () => needsSpotTypes && spotTypes.size < SPOT_TYPES;
  for (const other of roomiestFirst(siblings.offers, offer.room)) {
    if (tracker.satisfied && !lacksSpot()) break;
    const addsSpot = lacksSpot() && isSpot(other) && !spotTypes.has(other.type);
    if (addsSpot) spotTypes.add(other.type);
    if (!tracker.add(other) && !addsSpot) continue;
    for (let d = 0; d < room.length; d++) room[d] = Math.min(room[d] ?? 0, other.room[d] ?? 0);
  }
  // Callers tell by identity that no room was given up.
  return fits(offer.room, room) ? offer.room : room;
}

/** First the offers that have all of `room`, then the others by the share of it that they have. */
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
