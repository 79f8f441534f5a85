import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { EC2Client } from '@aws-sdk/client-ec2';
import { PricingClient } from '@aws-sdk/client-pricing';
import { S3Client } from '@aws-sdk/client-s3';
import { mockClient } from 'aws-sdk-client-mock';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { exportCatalog } from '../../cli/catalog/export.ts';
import { uploadCatalog } from '../../cli/catalog/upload.ts';
import { loadCatalogFile } from '../../cli/input/catalog.ts';
import { bundledCatalog } from '../../core/capacity/bundled.ts';
import { SUPPLIED_CATALOG_KEY } from '../../core/capacity/files.ts';

const [ec2, pricing, s3] = [EC2Client, PricingClient, S3Client].map((client) => mockClient(client));
const region = 'eu-west-1';
const terms = { OnDemand: { term: { priceDimensions: { rate: { pricePerUnit: { USD: '0.5' } } } } } };
let file = '';
let printed = '';

beforeEach(() => {
  file = join(mkdtempSync(join(tmpdir(), 'tenon-')), 'catalog.json');
  printed = '';
  for (const stream of [process.stdout, process.stderr]) {
    vi.spyOn(stream, 'write').mockImplementation((text) => {
      printed += text;
    });
  }
  s3.reset().resolves({});
  pricing
    .reset()
    .resolves({ PriceList: [JSON.stringify({ product: { attributes: { instanceType: 'c5.large' } }, terms })] });
  ec2.reset().resolves({
    InstanceTypes: bundledCatalog().instanceTypes,
    InstanceTypeOfferings: [{ InstanceType: 'c5.large', Location: 'eu-west-1a' }],
    SpotPriceHistory: [{ InstanceType: 'c5.large', AvailabilityZone: 'eu-west-1a', SpotPrice: '0.2' }],
  });
});

afterEach(() => {
  vi.restoreAllMocks();
  process.exitCode = undefined;
  rmSync(join(file, '..'), { recursive: true });
});

const pricesInFile = async () => (await loadCatalogFile(file)).offerings.map(({ price }) => price);

test('an export is what --catalog reads and what upload stores', async () => {
  await exportCatalog(file, { region });
  expect(await pricesInFile()).toEqual([0.5, 0.2]);
  await uploadCatalog(file, { bucket: 'stack' });
  const { Bucket, Key, Body } = s3.call(0).args[0].input;
  expect([Bucket, Key]).toEqual(['stack', SUPPLIED_CATALOG_KEY]);
  expect(JSON.parse(gunzipSync(Body))).toEqual(await loadCatalogFile(file));
});

test('without prices nothing is written, unless estimates are asked for', async () => {
  pricing.rejects(new Error('not allowed'));
  await exportCatalog(file, { region });
  expect([process.exitCode, existsSync(file)]).toEqual([1, false]);
  expect(printed).toContain('pricing:GetProducts');
  await exportCatalog(file, { region, estimate: true });
  expect(printed).toContain('warning: the on-demand prices are estimates');
  expect(await pricesInFile()).toEqual([0.085, 0.2]);
});

test('a file that is no catalog is not uploaded', async () => {
  writeFileSync(file, '{"kind": "NodePool"}');
  await expect(uploadCatalog(file, { bucket: 'stack' })).rejects.toMatchObject({ name: 'RefusedInput' });
  expect(s3.calls()).toEqual([]);
});
