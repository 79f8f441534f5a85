import { expect, test, vi } from 'vitest';
import { printAudit } from '../../../cli/audit/run.ts';
import { pod } from '../../scenarios/support/manifests.ts';
import { auditTrail, startWorld } from '../../scenarios/support/world.ts';

async function audit({ context }, flags) {
  const spies = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write').mockReturnValue(true));
  await printAudit(context, { limit: 100, ...flags });
  const [stdout, stderr] = spies.map(({ mock }) => mock.calls.map(([text]) => text).join(''));
  vi.restoreAllMocks();
  return { stdout, stderr, lines: stdout.trimEnd().split('\n') };
}

test('each format has the same records, and only data goes to standard output', async () => {
  const world = await startWorld([pod('web')]);
  await world.runFor('3m');
  const { records } = JSON.parse((await audit(world, { output: 'json' })).stdout);
  expect(records).toHaveLength(auditTrail(world).length);
  expect((await audit(world, { output: 'jsonl' })).lines.map((line) => JSON.parse(line))).toEqual(records);
  const csv = await audit(world, { output: 'csv', limit: 1, all: true });
  expect(csv.lines.map((line) => line.split(',')[1])).toEqual(['event', ...records.map(({ event }) => event)]);

  const page = await audit(world, { output: 'text', limit: 2 });
  expect(page.lines).toHaveLength(3);
  expect(page.stderr).toMatch(/^There are more. Add --all, or --after [\w-]+\n$/);

  const costs = await audit(world, { output: 'csv', cost: true });
  expect(costs.lines).toEqual([expect.stringMatching(/^since,until,nodePool,/), expect.stringContaining(',default,')]);
  expect(costs.stderr).toContain('All figures are estimates');
});
