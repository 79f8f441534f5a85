import {
  DescribeInstanceTypeOfferingsCommand,
  DescribeInstanceTypesCommand,
  DescribeSpotPriceHistoryCommand,
  EC2Client,
} from '@aws-sdk/client-ec2';
import { GetProductsCommand, PricingClient } from '@aws-sdk/client-pricing';
import { mockClient } from 'aws-sdk-client-mock';
import { beforeEach, expect, test } from 'vitest';
import { bundledCatalog } from '../../../core/decide/instance-types/bundled.ts';
import { pricingRegionOf } from '../../../core/providers/catalog/fetch.ts';
import { awsMarket } from '../../../infra/aws/market.ts';

const ec2 = mockClient(EC2Client);
const pricing = mockClient(PricingClient);
const marketIn = (region) => awsMarket(new EC2Client({}), new PricingClient({}), region);
const market = marketIn('eu-west-1');
const product = (instanceType, pricePerUnit) =>
  JSON.stringify({
    product: { attributes: { instanceType } },
    terms: { OnDemand: { term: { priceDimensions: { rate: { pricePerUnit } } } } },
  });
/** The last page ends with an empty token, as spot prices do. */
const paged =
  (...pages) =>
  ({ NextToken = '0' }) => ({ ...pages[NextToken], NextToken: pages[+NextToken + 1] ? String(+NextToken + 1) : '' });

beforeEach(() => {
  ec2.reset();
  pricing.reset();
});

test('types come from every page, cut down to what is used, without the unreadable', async () => {
  const [first, second] = bundledCatalog().instanceTypes;
  ec2
    .on(DescribeInstanceTypesCommand)
    .callsFake(
      paged(
        { InstanceTypes: [{ ...first, FreeTierEligible: false }, { InstanceType: 'odd' }] },
        {},
        { InstanceTypes: [second] },
      ),
    );
  expect(await market.instanceTypes()).toEqual([first, second]);
});

test('a failing page fails the whole list', async () => {
  ec2
    .on(DescribeInstanceTypeOfferingsCommand)
    .resolvesOnce({ InstanceTypeOfferings: [{ InstanceType: 'm5.large', Location: 'eu-west-1a' }], NextToken: '1' })
    .rejects(Object.assign(new Error('slow down'), { name: 'RequestLimitExceeded' }));
  await expect(market.offerings()).rejects.toMatchObject({ code: 'RequestLimitExceeded' });
});

test('the latest spot price wins, and a missing one is left out', async () => {
  const row = (SpotPrice, time, AvailabilityZone = 'a') => ({
    InstanceType: 'm5.large',
    AvailabilityZone,
    SpotPrice,
    Timestamp: new Date(time),
  });
  ec2
    .on(DescribeSpotPriceHistoryCommand)
    .callsFake(paged({ SpotPriceHistory: [row('0.04', 2)] }, { SpotPriceHistory: [row('0.03', 1), row('', 1, 'b')] }));
  expect(await market.spotPrices()).toEqual([{ instanceType: 'm5.large', zone: 'a', price: 0.04 }]);
});

test('list prices cover shared and bare-metal types, and skip zeros', async () => {
  const shared = paged(
    { PriceList: [product('m5.large', { USD: '0.107' }), '{}'] },
    { PriceList: [product('p9.large', { USD: '0.00' }), product('c5.large', { USD: '0.096' })] },
  );
  pricing
    .on(GetProductsCommand)
    .callsFake((input) =>
      input.Filters.some(({ Value }) => Value === 'Shared')
        ? shared(input)
        : { PriceList: [product('m5.metal', { USD: '5.136' })] },
    );
  expect(Object.fromEntries(await market.onDemandPrices())).toEqual({
    'm5.large': 0.107,
    'c5.large': 0.096,
    'm5.metal': 5.136,
  });
  expect(pricing.call(0).args[0].input.Filters).toContainEqual({
    Type: 'TERM_MATCH',
    Field: 'regionCode',
    Value: 'eu-west-1',
  });
});

test('China is priced in yuan, and a list without a usable price is a failure', async () => {
  pricing.resolves({ PriceList: [product('m5.large', { CNY: '1.013' })] });
  expect((await marketIn('cn-north-1').onDemandPrices()).get('m5.large')).toBe(1.013);
  await expect(market.onDemandPrices()).rejects.toMatchObject({ code: 'NoPrices' });
});

test.each([
  ['ap-northeast-1', 'ap-south-1'],
  ['eu-west-2', 'eu-central-1'],
  ['cn-north-1', 'cn-northwest-1'],
  ['sa-east-1', 'us-east-1'],
  ['us-gov-west-1', undefined],
  ['eu-isoe-west-1', undefined],
])('%s is priced from %s', (region, endpoint) => {
  expect(pricingRegionOf(region)).toBe(endpoint);
});
