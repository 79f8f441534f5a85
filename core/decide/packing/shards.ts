/** Cuts a large packing into shards that are solved on their own, since a solve grows with the square of its items. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { OfferIndex, OfferSet } from '../scheduling/offer-sets.ts';
import { scalarSizeOf } from '../scheduling/vectors.ts';
import { merged, type PodItem, type Unit } from './pod-items.ts';

const MAX_ITEMS = 130;
/** Lower, because each zone that some item is tied to repeats every bin type. */
const MAX_ITEMS_ACROSS_ZONES = 50;
/** This many of the largest items are divided among all the shards, so that each has a good mix to pack with. */
const SHARED_ITEMS = 50;

export function shardsOf(podItems: readonly PodItem[], offerIndex: OfferIndex): PodItem[][] {
  return independentParts(merged(podItems))
    .flatMap((part) => (part.length > MAX_ITEMS_ACROSS_ZONES ? byZone(part, offerIndex) : [part]))
    .flatMap((part) => (part.length > MAX_ITEMS ? dealt(part) : [part]));
}

/** Items that have no offer in common, even by way of other items, can never share a node. */
function independentParts(podItems: readonly PodItem[]): PodItem[][] {
  let parts: OfferSet[][] = [];
  for (const offers of new Set(podItems.map((podItem) => podItem.offers))) {
    const touching = parts.filter((part) => part.some((other) => other.overlaps(offers)));
    parts = [...parts.filter((part) => !touching.includes(part)), [...touching.flat(), offers]];
  }
  return parts.map((part) => podItems.filter(({ offers }) => part.includes(offers)));
}

/** A shard for each zone. The units of an item that can go in several zones are divided among them. */
function byZone(podItems: readonly PodItem[], offerIndex: OfferIndex): PodItem[][] {
  const all = [...offerIndex.split(LABEL.zone, ({ offering }) => offering.zone).setByDomain.values()];
  const zones = all.filter((zone) => podItems.some(({ offers }) => offers.without(zone).empty));
  if (zones.length < 2) return [[...podItems]];
  const parts = new Map(zones.map((zone): [OfferSet | undefined, PodItem[]] => [zone, []]));
  parts.set(undefined, []);
  podItems.forEach((podItem, turn) => {
    const reachable = zones.filter((zone) => podItem.offers.overlaps(zone));
    if (reachable.length === 0) parts.get(undefined)?.push(podItem);
    reachable.forEach((zone, index) => {
      const units = shareOf(podItem.units, index + turn, reachable.length);
      // If the zone is as cheap as any, tie the item to it, so that it merges with the items that are tied there.
      const offers = isAsGood(podItem.offers.and(zone), podItem.offers) ? podItem.offers.and(zone) : podItem.offers;
      if (units.length > 0) parts.get(zone)?.push({ ...podItem, units, offers });
    });
  });
  return [...parts.values()].filter((part) => part.length > 0).map(merged);
}

/** Whether the two sets have the same prices along their frontiers, which are the only offers that get bought. */
function isAsGood({ frontier: some }: OfferSet, { frontier: all }: OfferSet): boolean {
  return some.length === all.length && some.every(({ price }, index) => price === all[index]?.price);
}

/** Shards of at most MAX_ITEMS: each has a share of the largest items, and some of the others whole. */
function dealt(podItems: readonly PodItem[]): PodItem[][] {
  const ranked = podItems.toSorted(
    (a, b) => scalarSizeOf(b.size) * b.units.length - scalarSizeOf(a.size) * a.units.length,
  );
  const count = Math.ceil((podItems.length - SHARED_ITEMS) / (MAX_ITEMS - SHARED_ITEMS));
  const own = ranked.slice(SHARED_ITEMS);
  return Array.from({ length: count }, (_, part) => {
    const shared = ranked
      .slice(0, SHARED_ITEMS)
      .map((podItem, turn) => ({ ...podItem, units: shareOf(podItem.units, part + turn, count) }));
    return merged([
      ...shared.filter(({ units }) => units.length > 0),
      ...own.filter((_, index) => index % count === part),
    ]);
  });
}

/** The units of one shard, when they are handed out round-robin among `ways` shards. */
function shareOf(units: readonly Unit[], turn: number, ways: number): Unit[] {
  return units.filter((_, index) => index % ways === turn % ways);
}
