import { expect, test } from 'vitest';
import { describeProblems } from '../../../../core/apis/manifests/reading.ts';
import { bundledCatalog } from '../../../../core/decide/instance-types/bundled.ts';
import { readCatalog } from '../../../../core/model/catalog.ts';

const catalog = bundledCatalog();
const [record] = catalog.instanceTypes;
const [offering] = catalog.offerings;

test('the bundled table is a valid catalog', () => {
  expect(readCatalog(catalog)).toEqual({ ok: true, value: { ...catalog, bundled: undefined } });
});

test.each([
  [{ version: 2 }, 'version:'],
  [{ pricedAt: 'lately' }, 'pricedAt: expected a date'],
  [{ offerings: [{ ...offering, price: 0 }] }, 'offerings[0].price: expected a price above 0'],
  [{ offerings: [{ ...offering, price: '0.1' }] }, 'offerings[0].price:'],
  [{ offerings: [{ ...offering, instanceType: 'm5.lrage' }] }, 'm5.lrage is not among instanceTypes'],
  [{ offerings: [offering, offering] }, 'offerings[1]: c5.large on-demand in us-east-1a is listed twice'],
  [{ instanceTypes: [record, record] }, 'instanceTypes[1]: c5.large is listed twice'],
  [{ instanceTypes: [{ ...record, VCpuInfo: undefined }] }, 'instanceTypes[0].VCpuInfo:'],
])('refuses a catalog, case %#', (change, want) => {
  const { problems } = readCatalog({ ...catalog, ...change });
  expect(describeProblems(problems)).toContain(want);
  expect(problems.length).toBeLessThanOrEqual(10);
});
