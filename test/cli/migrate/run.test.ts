import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { hasShared, SHARED } from '../../shared.ts';
import { TENON, tenon } from '../command.ts';
import { DEPLOYMENT, folderWith } from '../files.ts';

const page = readFileSync(new URL('../../../docs/migrate.md', import.meta.url), 'utf8');
const [old, converted] = Array.from(page.matchAll(/```yaml\n(.*?)```/gs), ([, text]) => text);
const contents = (folder) => readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));

test("the manual's example converts as shown, and only --write replaces a file", async () => {
  const folder = folderWith({ 'a.yaml': old, 'b.yaml': DEPLOYMENT });
  expect(await tenon(['migrate', '-f', join(folder, 'a.yaml')])).toMatchObject({ status: 0, stdout: converted });
  expect(contents(folder)).toEqual([old, DEPLOYMENT]);
  const { stdout } = await tenon(['migrate', '-f', folder, '--write', '-o', 'json']);
  expect(JSON.parse(stdout)).toMatchObject({
    written: true,
    files: [{ changed: true }, { changed: false }],
    notes: [{ line: 2 }],
  });
  expect(contents(folder)).toEqual([converted, DEPLOYMENT]);
});

test('one file that cannot be converted keeps all from being written', async () => {
  const bad = old.replace('30', 'soon');
  const folder = folderWith({ 'a.yaml': old, 'b.yaml': bad });
  expect(await tenon(['migrate', '-f', folder, '--write'])).toMatchObject({ status: 2, stdout: '' });
  expect(contents(folder)).toEqual([old, bad]);
});

test.skipIf(!hasShared)('the reference cases of older APIs', { timeout: 30_000 }, async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [
    join(SHARED, 'cases/run.mjs'),
    TENON,
    join(SHARED, 'cases/legacy'),
  ]);
  expect(stdout).toMatch(/^[1-9]\d* passed, 0 failed/);
});
