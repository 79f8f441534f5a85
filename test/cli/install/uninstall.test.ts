import { Readable } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { connect } from '../../../cli/deployment/connect.ts';
import { NoStack } from '../../../cli/deployment/stack.ts';
import { confirmUninstall } from '../../../cli/install/confirm.ts';
import { startWorld } from '../../scenarios/support/world.ts';
import { deployedAs } from '../deployed.ts';
import { runTenon } from '../in-process.ts';

test.each([
  ['a stack is there', undefined, [], 2],
  ['AWS cannot be asked', new Error('no credentials'), [], 2],
  ['the stack is gone', new NoStack('no stack'), [], 0],
  ['--yes is given', undefined, ['--yes'], 0],
])('in a script, when %s', async (_, error, flags, status) => {
  const world = await startWorld();
  deployedAs(world);
  await runTenon(['install']);
  const before = world.api.all('ClusterRoleBinding').length;
  if (error) vi.mocked(connect).mockRejectedValue(error);
  expect((await runTenon(['uninstall', ...flags])).status).toBe(status);
  expect(before).toBeGreaterThan(0);
  expect(world.api.all('ClusterRoleBinding')).toHaveLength(status === 0 ? 0 : before);
});

test.each([
  ['y\n', true],
  ['\n', false],
  ['no\n', false],
])('on a terminal, %j', async (typed, goesOn) => {
  deployedAs(await startWorld());
  const spies = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Object.assign(Readable.from([typed]), { isTTY: true })),
    vi.spyOn(process.stderr, 'write').mockReturnValue(true),
  ];
  const [{ status }] = await Promise.allSettled([confirmUninstall({})]);
  for (const spy of spies) spy.mockRestore();
  expect(status).toBe(goesOn ? 'fulfilled' : 'rejected');
});
