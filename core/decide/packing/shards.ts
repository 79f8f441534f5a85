/** Cuts a large packing into parts that are solved on their own, since a solve grows with the square of its lots. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { OfferIndex, OfferSet } from '../scheduling/offer-sets.ts';
import { bulkOf } from '../scheduling/vectors.ts';
import { type Lot, merged, type Unit } from './lots.ts';

const MAX_LOTS = 130;
/** Lower, because each zone that some lot is tied to repeats every kind of bin. */
const MAX_LOTS_ACROSS_ZONES = 50;
/** This many of the bulkiest lots are dealt out among all the parts, so that each has a good mix to pack with. */
const SHARED_LOTS = 50;

export function shardsOf(lots: readonly Lot[], offerIndex: OfferIndex): Lot[][] {
  return independentParts(merged(lots))
    .flatMap((part) => (part.length > MAX_LOTS_ACROSS_ZONES ? byZone(part, offerIndex) : [part]))
    .flatMap((part) => (part.length > MAX_LOTS ? dealt(part) : [part]));
}

/** Lots that have no offer in common, even by way of other lots, can never share a node. */
function independentParts(lots: readonly Lot[]): Lot[][] {
  let parts: OfferSet[][] = [];
  for (const offers of new Set(lots.map((lot) => lot.offers))) {
    const touching = parts.filter((part) => part.some((other) => other.overlaps(offers)));
    parts = [...parts.filter((part) => !touching.includes(part)), [...touching.flat(), offers]];
  }
  return parts.map((part) => lots.filter(({ offers }) => part.includes(offers)));
}

/** A lot that can go in several zones is dealt out among them. */
function byZone(lots: readonly Lot[], offerIndex: OfferIndex): Lot[][] {
  const all = [...offerIndex.split(LABEL.zone, ({ offering }) => offering.zone).setByDomain.values()];
  const zones = all.filter((zone) => lots.some(({ offers }) => offers.without(zone).empty));
  if (zones.length < 2) return [[...lots]];
  const parts = new Map(zones.map((zone): [OfferSet | undefined, Lot[]] => [zone, []]));
  parts.set(undefined, []);
  lots.forEach((lot, turn) => {
    const reachable = zones.filter((zone) => lot.offers.overlaps(zone));
    if (reachable.length === 0) parts.get(undefined)?.push(lot);
    reachable.forEach((zone, index) => {
      const units = shareOf(lot.units, index + turn, reachable.length);
      // Where the zone is as cheap as any, the lot may as well be tied to it, and be merged with those that are.
      const offers = isAsGood(lot.offers.and(zone), lot.offers) ? lot.offers.and(zone) : lot.offers;
      if (units.length > 0) parts.get(zone)?.push({ ...lot, units, offers });
    });
  });
  return [...parts.values()].filter((part) => part.length > 0).map(merged);
}

/** Whether the first set offers the same prices as the second, where it counts. */
function isAsGood({ frontier: some }: OfferSet, { frontier: all }: OfferSet): boolean {
  return some.length === all.length && some.every(({ price }, index) => price === all[index]?.price);
}

/** Parts of at most MAX_LOTS: each has a share of the bulkiest lots, and some of the others whole. */
function dealt(lots: readonly Lot[]): Lot[][] {
  const ranked = lots.toSorted((a, b) => bulkOf(b.size) * b.units.length - bulkOf(a.size) * a.units.length);
  const count = Math.ceil((lots.length - SHARED_LOTS) / (MAX_LOTS - SHARED_LOTS));
  const own = ranked.slice(SHARED_LOTS);
  return Array.from({ length: count }, (_, part) => {
    const shared = ranked
      .slice(0, SHARED_LOTS)
      .map((lot, turn) => ({ ...lot, units: shareOf(lot.units, part + turn, count) }));
    return merged([
      ...shared.filter(({ units }) => units.length > 0),
      ...own.filter((_, index) => index % count === part),
    ]);
  });
}

/** The units that this turn gets, when they are dealt like cards. */
function shareOf(units: readonly Unit[], turn: number, ways: number): Unit[] {
  return units.filter((_, index) => index % ways === turn % ways);
}
