import { expect, test } from 'vitest';
import { shadowReport } from '../../../cli/shadow/report.ts';
import { shadowText } from '../../../cli/shadow/text.ts';
import { DAY_MS } from '../../../core/base/time.ts';
import { pod } from '../../scenarios/support/manifests.ts';
import { startWorld } from '../../scenarios/support/world.ts';

test('an active tenon that launched a node is not said to have done nothing', async () => {
  const world = await startWorld([pod('web', { cpu: '1' })]);
  await world.runFor('3m');
  expect(shadowText(await shadowReport(world.context, DAY_MS)).at(-1)).toBe('`tenon audit` lists what it has done.');
});

test('says when pending pods may make the saving look larger', async () => {
  const world = await startWorld([pod('web', { cpu: '1' }), pod('huge', { cpu: '100', bare: true })]);
  await world.runFor('3m');
  const text = async () => shadowText(await shadowReport(world.context, DAY_MS)).join('\n');
  expect(await text()).toContain('Note: the estimate leaves out 1 pending pod,');
  world.delete('Pod', 'huge');
  await world.runFor('1m');
  expect(await text()).not.toContain('Note:');
});
