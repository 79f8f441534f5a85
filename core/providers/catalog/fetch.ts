/** Builds a catalog from what the market answers, and from older data where it does not. */

import { compareText, groupBy } from '../../base/collections.ts';
import { describeError } from '../../base/errors.ts';
import { bundledCatalog, estimateSpotPrice } from '../../decide/instance-types/bundled.ts';
import type { Catalog, CatalogOffering, CatalogPart } from '../../model/catalog.ts';
import type { InstanceRecord } from '../../model/instance-record.ts';
import type { Market, TypeInZone } from '../../ports/market.ts';

/** Well below any real spot price. One below it would make the largest machine look as cheap as the smallest. */
const MIN_SPOT_PRICE = 0.0001;

interface FetchOptions {
  readonly region: string;
  readonly now: number;
  /** The parts to ask the market for. */
  readonly parts: readonly CatalogPart[];
  /** Gives each part that is not asked for, or that fails. */
  readonly previous?: Catalog;
  /** The user's own file. Its on-demand prices come before those of `previous`. */
  readonly supplied?: Catalog;
}

export interface Fetched {
  /** Absent if the types failed and there were none to fall back on. */
  readonly catalog?: Catalog;
  readonly failures: Partial<Record<CatalogPart, string>>;
}

interface Types {
  readonly instanceTypes: readonly InstanceRecord[];
  readonly offerings: readonly TypeInZone[];
}

type Prices = ReadonlyMap<string, number>;

export async function fetchCatalog(market: Market, options: FetchOptions): Promise<Fetched> {
  const { region, now, parts, previous, supplied } = options;
  const failures: Fetched['failures'] = {};
  async function attempt<T>(part: CatalogPart, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return parts.includes(part) ? await read() : undefined;
    } catch (error) {
      failures[part] = describeError(error);
      return undefined;
    }
  }

  const types = (await attempt('types', () => readTypes(market))) ?? previous ?? supplied;
  if (!types) return { failures };
  const [freshList, freshSpot] = await Promise.all([
    attempt('onDemandPrices', () => readListPrices(market)),
    attempt('spotPrices', () => readSpotPrices(market)),
  ]);
  const older = supplied ?? previous ?? bundledCatalog(region);
  const list = freshList ?? pricesIn(older, 'on-demand', ({ instanceType }) => instanceType);
  const known = previous ?? supplied;
  const spot = freshSpot ?? (known ? pricesIn(known, 'spot', poolKey) : estimatedSpotPrices(types, list));
  const pricedAt = freshList ? new Date(now).toISOString() : older.pricedAt;
  const offerings = offeringsOf(types, list, spot);
  return { catalog: { version: 1, region, pricedAt, instanceTypes: types.instanceTypes, offerings }, failures };
}

async function readTypes(market: Market): Promise<Types> {
  const [records, offerings] = await Promise.all([market.instanceTypes(), market.offerings()]);
  const offered = new Set(offerings.map(({ instanceType }) => instanceType));
  // By name, since pages that shift while they are read can repeat a record.
  const byName = new Map(records.map((record) => [record.InstanceType, record]));
  const instanceTypes = [...byName.values()]
    .filter(({ InstanceType }) => offered.has(InstanceType))
    .sort((a, b) => compareText(a.InstanceType, b.InstanceType));
  if (instanceTypes.length === 0) throw new Error('EC2 listed no instance type that is offered in any zone');
  return { instanceTypes, offerings };
}

async function readListPrices(market: Market): Promise<Prices> {
  const prices = [...(await market.onDemandPrices())].filter(([, price]) => price > 0);
  if (prices.length === 0) throw new Error('the Pricing API gave no price');
  return new Map(prices);
}

async function readSpotPrices(market: Market): Promise<Prices> {
  const believable = (await market.spotPrices()).filter(({ price }) => price >= MIN_SPOT_PRICE);
  if (believable.length === 0) throw new Error(`EC2 gave no spot price of ${MIN_SPOT_PRICE} an hour or more`);
  return new Map(believable.map((entry) => [poolKey(entry), entry.price]));
}

function pricesIn(
  { offerings }: Catalog,
  wanted: CatalogOffering['capacityType'],
  keyOf: (offering: TypeInZone) => string,
): Prices {
  const prices = new Map<string, number>();
  for (const offering of offerings) {
    if (offering.capacityType === wanted && offering.price !== undefined) prices.set(keyOf(offering), offering.price);
  }
  return prices;
}

function estimatedSpotPrices({ offerings }: Types, list: Prices): Prices {
  const prices = new Map<string, number>();
  for (const offering of offerings) {
    const listPrice = list.get(offering.instanceType);
    if (listPrice !== undefined) prices.set(poolKey(offering), estimateSpotPrice(listPrice));
  }
  return prices;
}

function offeringsOf(types: Types, list: Prices, spot: Prices): CatalogOffering[] {
  const byType = groupBy(types.offerings, ({ instanceType }) => instanceType);
  return types.instanceTypes.flatMap(({ InstanceType: instanceType, SupportedUsageClasses }) => {
    const zones = [...new Set(byType.get(instanceType)?.map(({ zone }) => zone))].sort();
    return zones.flatMap((zone) => {
      const ways: CatalogOffering[] = [
        { instanceType, zone, capacityType: 'on-demand', price: list.get(instanceType) },
        { instanceType, zone, capacityType: 'spot', price: spot.get(poolKey({ instanceType, zone })) },
      ];
      return ways.filter(({ capacityType }) => SupportedUsageClasses.includes(capacityType));
    });
  });
}

function poolKey({ instanceType, zone }: TypeInZone): string {
  return `${instanceType} ${zone}`;
}

/** The region whose Pricing API endpoint serves this one. GovCloud and the isolated partitions have none. */
export function pricingRegionOf(region: string): string | undefined {
  if (/^(us-gov|eusc)-|-iso/.test(region)) return undefined;
  if (region.startsWith('cn-')) return 'cn-northwest-1';
  if (region.startsWith('ap-')) return 'ap-south-1';
  return region.startsWith('eu-') ? 'eu-central-1' : 'us-east-1';
}
