import { memo } from '../../core/base/memo.ts';
import type { Catalog } from '../../core/model/catalog.ts';
import type { InstanceRecord } from '../../core/model/instance-record.ts';
import type { Market, SpotPrice, TypeInZone } from '../../core/ports/market.ts';

export interface Purchase extends TypeInZone {
  readonly spot: boolean;
}

interface CatalogIndex {
  readonly records: ReadonlyMap<string, InstanceRecord>;
  readonly prices: ReadonlyMap<string, number>;
}

const indexes = new WeakMap<Catalog, CatalogIndex>();

/** What EC2 sells. Assign `catalog` to change the prices; running instances keep the price that they began with. */
export class FakeMarket implements Market {
  catalog: Catalog;

  constructor(catalog: Catalog) {
    this.catalog = catalog;
  }

  async instanceTypes(): Promise<readonly InstanceRecord[]> {
    return this.catalog.instanceTypes;
  }

  async offerings(): Promise<readonly TypeInZone[]> {
    const entries = this.catalog.offerings.map(
      ({ instanceType, zone }) => [`${instanceType} ${zone}`, { instanceType, zone }] as const,
    );
    return [...new Map(entries).values()];
  }

  async onDemandPrices(): Promise<ReadonlyMap<string, number>> {
    return new Map(this.#priced('on-demand').map(({ instanceType, price }) => [instanceType, price]));
  }

  async spotPrices(): Promise<readonly SpotPrice[]> {
    return this.#priced('spot');
  }

  recordOf(instanceType: string): InstanceRecord | undefined {
    return this.#index().records.get(instanceType);
  }

  /** Dollars an hour, or undefined if it is not sold that way. An unknown price is 0. */
  priceOf({ instanceType, zone, spot }: Purchase): number | undefined {
    return this.#index().prices.get(`${instanceType} ${zone} ${spot ? 'spot' : 'on-demand'}`);
  }

  #priced(wanted: string): SpotPrice[] {
    return this.catalog.offerings.flatMap(({ instanceType, zone, capacityType, price }) =>
      capacityType === wanted && price !== undefined ? [{ instanceType, zone, price }] : [],
    );
  }

  #index(): CatalogIndex {
    return memo(indexes, this.catalog, () => indexOf(this.catalog));
  }
}

function indexOf({ instanceTypes, offerings }: Catalog): CatalogIndex {
  return {
    records: new Map(instanceTypes.map((record) => [record.InstanceType, record])),
    prices: new Map(
      offerings.map((each) => [`${each.instanceType} ${each.zone} ${each.capacityType}`, each.price ?? 0]),
    ),
  };
}
