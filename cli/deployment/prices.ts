import type { Catalog } from '../../core/model/catalog.ts';

export interface Purchase {
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: string;
}

/** Looks up dollars an hour in a catalog. */
export function pricesIn({ offerings }: Catalog): (purchase: Purchase) => number | undefined {
  const keyOf = ({ instanceType, zone, capacityType }: Purchase) => `${instanceType} ${zone} ${capacityType}`;
  const prices = new Map(offerings.map((offering) => [keyOf(offering), offering.price]));
  return (purchase) => prices.get(keyOf(purchase));
}
