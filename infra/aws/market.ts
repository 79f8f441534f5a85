import {
  DescribeInstanceTypeOfferingsCommand,
  DescribeInstanceTypesCommand,
  DescribeSpotPriceHistoryCommand,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { GetProductsCommand, type PricingClient } from '@aws-sdk/client-pricing';
import * as z from 'zod';
import { ServiceError } from '../../core/base/errors.ts';
import { instanceRecordSchema } from '../../core/model/instance-record.ts';
import type { Market, SpotPrice } from '../../core/ports/market.ts';
import { readPages } from './pages.ts';

const TYPE_FILTERS = [
  { Name: 'supported-virtualization-type', Values: ['hvm'] },
  { Name: 'processor-info.supported-architecture', Values: ['x86_64', 'arm64'] },
];
const LINUX_ON_DEMAND = {
  serviceCode: 'AmazonEC2',
  operatingSystem: 'Linux',
  preInstalledSw: 'NA',
  capacitystatus: 'Used',
  marketoption: 'OnDemand',
};
/** The price list files bare metal under dedicated tenancy. */
const PRODUCT_FAMILIES = [
  { tenancy: 'Shared', productFamily: 'Compute Instance' },
  { tenancy: 'Dedicated', productFamily: 'Compute Instance (bare metal)' },
];

const priceDimension = z.object({ pricePerUnit: z.record(z.string(), z.string()) });
const productSchema = z.object({
  product: z.object({ attributes: z.object({ instanceType: z.string() }) }),
  terms: z.object({
    OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), priceDimension) })),
  }),
});

/** `ec2` is a client in `region`, and `pricing` one in `pricingRegionOf(region)`. */
export function awsMarket(ec2: EC2Client, pricing: PricingClient, region: string): Market {
  return {
    instanceTypes: () =>
      readPages(
        (NextToken, options) =>
          ec2.send(new DescribeInstanceTypesCommand({ Filters: TYPE_FILTERS, MaxResults: 100, NextToken }), options),
        // A record that cannot be read costs one type, not the catalog.
        ({ InstanceTypes = [] }) =>
          InstanceTypes.flatMap((record) => instanceRecordSchema.safeParse(record).data ?? []),
      ),

    offerings: () =>
      readPages(
        (NextToken, options) =>
          ec2.send(
            new DescribeInstanceTypeOfferingsCommand({
              LocationType: 'availability-zone',
              MaxResults: 1000,
              NextToken,
            }),
            options,
          ),
        ({ InstanceTypeOfferings = [] }) =>
          InstanceTypeOfferings.flatMap(({ InstanceType: instanceType, Location: zone }) =>
            instanceType && zone ? [{ instanceType, zone }] : [],
          ),
      ),

    spotPrices: () => readSpotPrices(ec2),

    async onDemandPrices() {
      const prices: [string, number][] = [];
      for (const family of PRODUCT_FAMILIES) prices.push(...(await readListPrices(pricing, region, family)));
      return new Map(prices);
    },
  };
}

async function readSpotPrices(ec2: EC2Client): Promise<SpotPrice[]> {
  // A start time of now gives the price in force in each zone, and no history.
  const input = {
    StartTime: new Date(),
    ProductDescriptions: ['Linux/UNIX', 'Linux/UNIX (Amazon VPC)'],
    MaxResults: 1000,
  };
  const rows = await readPages(
    (NextToken, options) => ec2.send(new DescribeSpotPriceHistoryCommand({ ...input, NextToken }), options),
    ({ SpotPriceHistory = [] }) => SpotPriceHistory,
  );
  const latest = new Map<string, SpotPrice>();
  rows.sort((a, b) => Number(a.Timestamp ?? 0) - Number(b.Timestamp ?? 0));
  for (const { InstanceType: instanceType, AvailabilityZone: zone, SpotPrice: text } of rows) {
    const price = Number(text);
    if (instanceType && zone && price > 0) latest.set(`${instanceType} ${zone}`, { instanceType, zone, price });
  }
  return [...latest.values()];
}

async function readListPrices(
  pricing: PricingClient,
  regionCode: string,
  family: (typeof PRODUCT_FAMILIES)[number],
): Promise<[string, number][]> {
  const terms = Object.entries({ ...LINUX_ON_DEMAND, ...family, regionCode });
  const Filters = terms.map(([Field, Value]) => ({ Type: 'TERM_MATCH' as const, Field, Value }));
  const currency = regionCode.startsWith('cn-') ? 'CNY' : 'USD';
  const prices = await readPages(
    (NextToken, options) =>
      pricing.send(new GetProductsCommand({ ServiceCode: 'AmazonEC2', Filters, MaxResults: 100, NextToken }), options),
    ({ PriceList = [] }) => (PriceList as unknown[]).flatMap((product) => listPriceOf(String(product), currency)),
  );
  // A few regions sell no bare metal, but every one sells ordinary instances.
  if (prices.length === 0 && family.tenancy === 'Shared') {
    throw new ServiceError('NoPrices', `the Pricing API lists no instance in ${regionCode}`);
  }
  return prices;
}

function listPriceOf(json: string, currency: string): [string, number][] {
  const { data } = productSchema.safeParse(JSON.parse(json));
  const price = Object.values(data?.terms.OnDemand ?? {})
    .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
    .map(({ pricePerUnit }) => Number(pricePerUnit[currency]))
    .find((amount) => amount > 0);
  return data && price ? [[data.product.attributes.instanceType, price]] : [];
}
