import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { jsonLog } from '../../infra/log.ts';
import { unexpectedWarnings } from './warnings.ts';

test('a logged warning or error is a fault unless the scenario expects it', () => {
  const folder = mkdtempSync(join(tmpdir(), 'tenon-lab-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const lines = ['a line that is not JSON\n'];
  const log = jsonLog('lifecycle', 'info', { write: (line) => lines.push(line) });
  log.info('launched nodeclaim');
  log.warn('failed mirroring nodeclaim', { NodeClaim: 'a' });
  log.warn('failed mirroring nodeclaim', { NodeClaim: 'b' });
  log.warn('no capacity');
  log.warn('could not schedule pod', { error: 'NodePool a: its EC2NodeClass "b" has not been resolved yet.' });
  log.warn('could not schedule pod', { error: 'NodePool a: the pod is too large.' });
  log.error('message failed');
  writeFileSync(join(folder, 'lifecycle.log'), lines.join(''));
  expect(unexpectedWarnings(folder, [/capacity/])).toEqual([
    expect.stringMatching(/^lifecycle logged "failed mirroring nodeclaim" \(2 in all\).*"NodeClaim":"a"/),
    expect.stringMatching(/\(1 in all\).*too large/),
    expect.stringContaining('"message failed" (1 in all)'),
  ]);
});
