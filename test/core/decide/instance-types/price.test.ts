import { expect, test } from 'vitest';
import { computePrice, type PriceTerms, priceOf, withPrice } from '../../../../core/decide/instance-types/price.ts';
import type { Catalog } from '../../../../core/model/catalog.ts';
import type { InstanceType } from '../../../../core/model/instance-type.ts';

test.each<[string, PriceTerms, number, number, number]>([
  ['a list price', { list: 2, capacityType: 'spot' }, 2, 0, 0],
  ['a reservation', { list: 2, capacityType: 'reserved' }, 2e-7, 2e-7 - 2, 0],
  ['a discount', { list: 2, capacityType: 'on-demand', overlay: { priceAdjustment: '-25%' } }, 1.5, 0, -0.5],
  ['a discount past zero', { list: 2, capacityType: 'on-demand', overlay: { priceAdjustment: '-3' } }, 0, 0, -2],
  ['a priced reservation', { list: 2, capacityType: 'reserved', overlay: { price: '1' } }, 1, 2e-7 - 2, 1 - 2e-7],
  ['a price that only an overlay knows', { list: undefined, capacityType: 'spot', overlay: { price: '3' } }, 3, 0, 3],
])('%s has parts that add up to it', (_, terms, perHour, reservation, overlay) => {
  expect(computePrice(terms)).toEqual({ perHour, parts: { list: terms.list, reservation, overlay } });
  expect((terms.list ?? 0) + reservation + overlay).toBeCloseTo(perHour, 12);
});

test('an adjustment to an unknown price is unknown', () => {
  expect(computePrice({ list: undefined, capacityType: 'spot', overlay: { priceAdjustment: '+1' } })).toBeUndefined();
});

const catalog: Catalog = {
  version: 1,
  region: 'r',
  pricedAt: '2026-01-01',
  instanceTypes: [],
  offerings: [
    { instanceType: 'm', zone: 'a', capacityType: 'spot', price: 2 },
    { instanceType: 'm', zone: 'b', capacityType: 'spot', price: 3 },
  ],
};
const inPool = withPrice(
  { zone: 'a', capacityType: 'spot', labels: {}, available: false },
  { perHour: 1, parts: { list: 2, reservation: 0, overlay: -1 } },
);
const instanceTypes: InstanceType[] = [{ name: 'm', labels: {}, capacity: {}, allocatable: {}, offerings: [inPool] }];

test.each([
  ["its pool's price comes first", 'a', { instanceTypes, catalog }, 1],
  ["the catalog's serves in a zone that its pool lacks", 'b', { instanceTypes, catalog, anyZone: true }, 3],
  ['it has none in an unknown zone', 'c', { instanceTypes, catalog }, undefined],
  ['another zone stands in if that is asked for', 'c', { instanceTypes, catalog, anyZone: true }, 1],
])('of a node, %s', (_, zone, sources, perHour) => {
  expect(priceOf({ instanceType: 'm', zone, capacityType: 'spot' }, sources)?.perHour).toBe(perHour);
});
