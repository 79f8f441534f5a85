import { expect, test } from 'vitest';
import { alignColumns, progressLine } from '../../cli/terminal.ts';

test('columns line up, and an empty one takes no room', () => {
  expect(
    alignColumns(
      [
        ['a', '', '1', 'x'],
        ['long', '', '100', ''],
      ],
      [2],
    ),
  ).toEqual(['a       1  x', 'long  100']);
});

test.each([
  [true, ['\r\x1b[KPlanning 50%', '\r\x1b[KPlanning 100%', '\r\x1b[K']],
  [false, []],
])('progress, where isTTY is %s, writes %j', (isTTY, expected) => {
  const written = [];
  const progress = progressLine({ isTTY, write: (text) => written.push(text) });
  for (const done of [0.5, 0.501, 1]) progress.show('Planning', done);
  progress.clear();
  progress.clear();
  expect(written).toEqual(expected);
});
