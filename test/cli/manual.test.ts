import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tenon } from './command.ts';
import { folderWith } from './files.ts';

const page = readFileSync(new URL('../../docs/commands.md', import.meta.url), 'utf8');

test("the manual's plan prints what the manual shows", async () => {
  const [, manifests] = /as `shop.yaml`:\n\n```yaml\n(.*?)```/s.exec(page);
  const [, shown] = /\$ tenon plan -f shop.yaml\n(.*?)```/s.exec(page);
  const file = join(folderWith({ 'shop.yaml': manifests }), 'shop.yaml');
  expect(await tenon(['plan', '-f', file])).toEqual({ status: 0, stdout: shown, stderr: '' });
});
