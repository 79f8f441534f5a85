import { expect, onTestFinished, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { releaseCluster } from '../../cli/adopt/release.ts';
import { printResult } from '../../cli/adopt/result.ts';
import { deployment } from '../scenarios/support/manifests.ts';
import { startWorld } from '../scenarios/support/world.ts';
import { tenon } from './command.ts';

test('install --print gives the same objects as JSON', async () => {
  const [yaml, json] = await Promise.all([tenon(['install', '--print']), tenon(['install', '--print', '-o', 'json'])]);
  expect(JSON.parse(json.stdout).items).toEqual(parseAllDocuments(yaml.stdout).map((document) => document.toJS()));
});

test('release lists its claims as JSON', async () => {
  const world = await startWorld([deployment('web')]);
  await world.settle();
  const result = await releaseCluster(world.context, { dryRun: true });
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  printResult(result, { output: 'json' });
  const [{ metadata, status }] = world.api.all('NodeClaim');
  const item = { action: 'release', name: metadata.name, node: status.nodeName, instanceType: 'm5.large', note: '' };
  expect(JSON.parse(write.mock.calls.map(([text]) => text).join(''))).toEqual({ ok: true, items: [item] });
});
