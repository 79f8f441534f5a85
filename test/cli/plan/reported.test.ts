/** Each file holds a situation that `tenon plan` once got wrong, and says in its `# expect:` line what is right. */

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { groupBy } from '../../../core/base/collections.ts';
import { folderWith, NODE_CLASS } from '../files.ts';
import { runTenon } from '../in-process.ts';

const folder = fileURLToPath(new URL('reported', import.meta.url));

test.each(readdirSync(folder))('%s', async (name) => {
  const file = join(folder, name);
  const expected = JSON.parse(/^# expect: (.*)$/m.exec(readFileSync(file, 'utf8'))[1]);
  const { create, createdCostPerHour, remove = 0, unschedulable = 0, flags = [], says = [] } = expected;
  const nodeClass = folderWith({ 'class.yaml': NODE_CLASS });
  const { stdout, stderr } = await runTenon(['plan', '-f', nodeClass, '-f', file, '-o', 'json', ...flags]);
  const { nodes, unschedulable: waiting } = JSON.parse(stdout);
  const { create: created = [], remove: removed = [] } = Object.fromEntries(groupBy(nodes, ({ action }) => action));
  const bought = create
    ? created
        .map(({ instanceType, zone }) => (create[0].includes(' ') ? `${instanceType} ${zone}` : instanceType))
        .sort()
    : created.reduce((sum, { pricePerHour }) => sum + pricePerHour, 0);
  expect({
    bought,
    removed: removed.length,
    waiting: waiting.length,
    said: says.filter((words) => stderr.replaceAll(name, '').includes(words)),
  }).toEqual({
    bought: create ?? expect.closeTo(createdCostPerHour, 9),
    removed: remove,
    waiting: unschedulable,
    said: says,
  });
});
