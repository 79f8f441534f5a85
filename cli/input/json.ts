/** Parses JSON input. */

import { memo } from '../../core/base/memo.ts';
import type { Document, Path } from './document.ts';

/** Reads one JSON value, or several in a row as `jq` prints them. Throws a SyntaxError for anything else. */
export function parseJson(text: string): Document[] {
  try {
    return [documentAt(text, text.search(/\S/), JSON.parse(text))];
  } catch (error) {
    const starts = [...childOffsets(text, -1).values()];
    if (starts.length < 2) throw error;
    return starts.map((start, index) => documentAt(text, start, JSON.parse(text.slice(start, starts[index + 1]))));
  }
}

function documentAt(text: string, start: number, value: unknown): Document {
  const scanned = new Map<number, Map<string | number, number>>();
  const offsetOf = (path: Path): number => {
    let offset = start;
    for (const step of path) {
      if (text[offset] !== '{' && text[offset] !== '[') break;
      const child = memo(scanned, offset, () => childOffsets(text, offset)).get(step);
      if (child === undefined) break;
      offset = child;
    }
    return offset;
  };
  return { value, offsetOf };
}

/** Where each value starts in the object or list that opens at `open`, or in the whole text for -1. */
function childOffsets(text: string, open: number): Map<string | number, number> {
  const children = new Map<string | number, number>();
  const tokens = /["[\]{}]|[^\s,:"[\]{}]+/g;
  let depth = 0;
  let key: string | undefined;
  tokens.lastIndex = open + 1;
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    const [first] = token;
    if (first === '"') tokens.lastIndex = endOfString(text, token.index);
    if (first === ']' || first === '}') {
      if (--depth < 0) break;
      continue;
    }
    if (depth === 0 && text[open] === '{' && key === undefined) {
      key = JSON.parse(text.slice(token.index, tokens.lastIndex));
    } else if (depth === 0) {
      children.set(key ?? children.size, token.index);
      key = undefined;
    }
    if (first === '[' || first === '{') depth++;
  }
  return children;
}

function endOfString(text: string, open: number): number {
  let index = open + 1;
  while (index < text.length && text[index] !== '"') index += text[index] === '\\' ? 2 : 1;
  return index + 1;
}
