import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { loadCatalogFile } from '../../cli/input/catalog.ts';
import { SUPPLIED_CATALOG_KEY } from '../../core/store/catalog.ts';
import { startWorld } from '../scenarios/support/world.ts';
import { deployedAs, REGION } from './deployed.ts';
import { folderWith } from './files.ts';
import { runTenon } from './in-process.ts';

async function setUp() {
  const file = join(folderWith({}), 'catalog.json');
  const catalog = (verb, ...flags) => runTenon(['catalog', verb, file, ...flags]);
  const prices = async () => (await loadCatalogFile(file)).offerings.map(({ price }) => price);
  return { ...deployedAs(await startWorld()), file, catalog, prices };
}

test.each([
  [[], 'stack'],
  [['--bucket', 'other'], 'other'],
])('an export is what --catalog reads, and what upload %j stores in the bucket %s', async (flags, bucket) => {
  const { s3, file, catalog, prices } = await setUp();
  const exported = await catalog('export', '--context', 'staging', '-o', 'json');
  expect(JSON.parse(exported.stdout)).toMatchObject({ file, region: REGION });
  expect(await prices()).toEqual([0.5, 0.2]);
  const uploaded = await catalog('upload', ...flags, '-o', 'json');
  expect(JSON.parse(uploaded.stdout)).toMatchObject({ bucket, region: REGION });
  const { Bucket, Key, Body } = s3.call(0).args[0].input;
  expect([Bucket, Key]).toEqual([bucket, SUPPLIED_CATALOG_KEY]);
  expect(JSON.parse(gunzipSync(Body))).toEqual(await loadCatalogFile(file));
});

test('without prices nothing is written, unless estimates are asked for', async () => {
  const { pricing, file, catalog, prices } = await setUp();
  pricing.rejects(new Error('not allowed'));
  const { status, stderr } = await catalog('export', '--region', REGION);
  expect([status, stderr, existsSync(file)]).toEqual([1, expect.stringContaining('pricing:GetProducts'), false]);
  const estimated = await catalog('export', '--region', REGION, '--estimate');
  expect(estimated.stderr).toContain('warning: the on-demand prices are estimates');
  expect(await prices()).toEqual([0.085, 0.2]);
});

test("neither another region's catalog nor a file that is none is uploaded", async () => {
  const { s3, file, catalog } = await setUp();
  await catalog('export', '--region', 'us-west-2');
  expect(await catalog('upload')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`catalog of us-west-2, not ${REGION}`),
  });
  writeFileSync(file, '{"kind": "NodePool"}');
  expect(await catalog('upload')).toMatchObject({ status: 2, stderr: expect.stringContaining('is not valid') });
  expect(s3.calls()).toEqual([]);
});
