import { expect, test } from 'vitest';
import { jsonLog } from '../../infra/log.ts';

test("lines have Karpenter's fields, and users' text stays on its line", () => {
  const lines = [];
  const log = jsonLog('provision', 'info', { write: (line) => lines.push(line) });
  log.debug('hidden');
  log.warn('launched %s', { pod: 'a\nb', message: 'inner', error: new Error('broke') });
  expect(
    lines
      .join('')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    {
      level: 'WARN',
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      logger: 'provision',
      message: 'launched %s',
      detail: 'inner',
      pod: 'a\nb',
      error: expect.objectContaining({ message: 'broke' }),
    },
  ]);
});
