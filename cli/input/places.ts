/** Turns an offset in a file into the place that an error shows. */

import type { Place } from '../errors.ts';
import type { Source } from './sources.ts';

const EXCERPT_LENGTH = 120;

type Text = Pick<Source, 'file' | 'text'>;

/** The line last found in each file. Places mostly come in order, so the next is looked for from there. */
const cursors = new WeakMap<Text, { readonly line: number; readonly start: number }>();

export function placeAt(source: Text, offset: number): Place {
  const { file, text } = source;
  let { line, start } = cursors.get(source) ?? { line: 1, start: 0 };
  for (; start > offset && line > 1; line--) start = start > 1 ? text.lastIndexOf('\n', start - 2) + 1 : 0;
  for (let end = text.indexOf('\n', start); end >= 0 && end < offset; end = text.indexOf('\n', start)) {
    line++;
    start = end + 1;
  }
  cursors.set(source, { line, start });
  // Minified JSON is all one line.
  const from = offset - start > EXCERPT_LENGTH ? offset : start;
  const [shown = ''] = text.slice(from, from + EXCERPT_LENGTH + 1).split(/\r?\n/);
  const excerpt = `${from > start ? '...' : ''}${shown}${shown.length > EXCERPT_LENGTH ? '...' : ''}`;
  return { file, line, excerpt: excerpt.replaceAll('\t', ' ').trimEnd() };
}
