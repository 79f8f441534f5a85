import { expect, test } from 'vitest';
import { OfferIndex } from '../../../../core/decide/scheduling/offer-sets.ts';

/** Enough to fill two words of bits and start a third. */
const OFFERS = Array.from({ length: 70 }, (_, rank) => ({
  rank,
  template: { weight: 0 },
  offering: {},
  room: Float64Array.of(rank % 8, rank % 5),
}));
const offerIndex = new OfferIndex(OFFERS, ['cpu', 'memory']);
const setOf = (...ranks) => offerIndex.setOf(ranks.map((rank) => OFFERS[rank]));
const ranksOf = (offers) => offers.map(({ rank }) => rank);

test('a set lists its offers by rank, at the ends of words too', () => {
  expect(ranksOf(setOf(69, 63, 32, 31, 0).offers)).toEqual([0, 31, 32, 63, 69]);
  expect(offerIndex.all.offers).toEqual(OFFERS);
});

test('equal sets are one object, however they were made', () => {
  expect(offerIndex.unionOf([setOf(31), setOf(31, 63)])).toBe(setOf(31, 63));
  expect(setOf(1, 31, 63).and(setOf(31, 64))).toBe(setOf(31));
  expect(setOf(31, 63).without(setOf(31))).toBe(setOf(63));
  expect(offerIndex.unionOf([])).toBe(offerIndex.none);
});

test('the frontier drops an offer if a cheaper one has as much room, and the ceiling takes the most of each', () => {
  const { frontier, ceiling } = setOf(4, 7, 10, 11);
  expect(ranksOf(frontier)).toEqual([4, 7]);
  expect([...ceiling]).toEqual([7, 4]);
});
