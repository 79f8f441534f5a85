/** The new text of each file. A document with nothing to convert is copied as it is. */

import { type Document, type Node, parseDocument } from 'yaml';
import { groupBy } from '../../core/base/collections.ts';
import { memo } from '../../core/base/memo.ts';
import type { Fields, Path } from '../input/document.ts';
import type { Entry } from '../input/entries.ts';
import { parseJson } from '../input/json.ts';
import { maskPlaceholders, unmaskPlaceholders } from '../input/placeholders.ts';
import type { Source } from '../input/sources.ts';
import { tidy } from '../input/tidy.ts';
import type { Draft } from './draft.ts';
import {
  attachLeadingComments,
  buildNode,
  type Carried,
  documentText,
  rehomeComments,
  writtenIn,
  YAML_OPTIONS,
} from './yaml-text.ts';

const DOCUMENT_START = /^(?=---(?:\s|$))/m;
const MARKER = /^---[ \t]*(#.*)?\r?\n?/;

/** One document's share of a file, with the `---` that starts it. */
interface Chunk {
  readonly text: string;
  readonly start: number;
  parsed?: Document;
  /** Set if it is to be written anew. */
  nodes?: readonly Node[];
  heading?: readonly string[];
}

/** Gives the files in which something changed, by name. */
export function rewriteFiles(drafts: readonly Draft[]): Map<string, string> {
  const changed = [...groupBy(drafts, ({ entry }) => entry.source)].filter(([, own]) =>
    own.some(({ isChanged }) => isChanged),
  );
  const yamlFiles = changed.filter(([{ text }]) => !isJson(text));
  const chunks = new Map(yamlFiles.map(([source]) => [source, chunksOf(source)]));
  const homes = new Map<Entry, Chunk | undefined>();
  const chunkOf = (entry: Entry) =>
    memo(homes, entry, () => chunkAt(chunks.get(entry.source) ?? [], entry.document.offsetOf([])));
  const byChunk = groupBy(
    drafts.filter(({ entry }) => chunks.has(entry.source)),
    ({ entry }) => chunkOf(entry),
  );
  // All are built before any is written, since a comment may move to another document.
  const carried: Carried = new Map();
  const stale = [...byChunk].flatMap(([chunk, own]) =>
    chunk && own.some(({ isChanged }) => isChanged) ? { chunk, own } : [],
  );
  for (const { chunk, own } of stale) chunk.nodes = own.map((draft) => nodeOf(draft, chunkOf, carried));
  for (const { chunk } of stale) chunk.heading = rehomeComments(parsed(chunk), carried);
  return new Map(
    changed.map(([source, own]) => {
      const parts = chunks.get(source)?.map(chunkText);
      const text = parts?.join('') ?? jsonText(own);
      return [source.file, source.text.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text];
    }),
  );
}

/** The API server wants quotes where text is meant, which older files often lack. */
function finalFields({ fields, isChanged }: Draft): Fields {
  return isChanged && String(fields.apiVersion).startsWith('karpenter.') ? tidy(fields).fields : fields;
}

function isJson(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && parseJson(text).length > 0;
  } catch {
    return false;
  }
}

function chunksOf({ text }: Source): Chunk[] {
  let end = 0;
  return text.split(DOCUMENT_START).map((part) => {
    end += part.length;
    return { text: part, start: end - part.length };
  });
}

function chunkAt(chunks: readonly Chunk[], offset: number): Chunk | undefined {
  return chunks.findLast(({ start }) => start <= offset);
}

function parsed(chunk: Chunk): Document {
  if (!chunk.parsed) {
    chunk.parsed = parseDocument(
      maskPlaceholders(chunk.text).replace(MARKER, '').replaceAll('\r\n', '\n'),
      YAML_OPTIONS,
    );
    attachLeadingComments(chunk.parsed);
  }
  return chunk.parsed;
}

function nodeOf(draft: Draft, chunkOf: (entry: Entry) => Chunk | undefined, carried: Carried): Node {
  const writtenAt = (path: Path) => {
    const { entry, path: oldPath } = draft.originOf(path);
    const chunk = chunkOf(entry);
    return chunk ? writtenIn(parsed(chunk), [...entry.prefix, ...oldPath]) : {};
  };
  return buildNode(finalFields(draft), [], writtenAt, carried);
}

/** The items of a List become documents of their own. */
function chunkText(chunk: Chunk): string {
  const { nodes } = chunk;
  if (!nodes) return chunk.text;
  const old = parsed(chunk);
  const heading = [...(old.commentBefore ? [old.commentBefore] : []), ...(chunk.heading ?? [])];
  const texts = nodes.map((node, index) =>
    documentText(node, index === 0 ? heading : [], index === nodes.length - 1 ? old.comment : null),
  );
  const marker = MARKER.exec(chunk.text)?.[0].trimEnd();
  return (marker ? `${marker}\n` : '') + unmaskPlaceholders(texts.join('---\n'));
}

function jsonText(drafts: readonly Draft[]): string {
  const items = drafts.map(finalFields);
  return `${JSON.stringify(items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items }, undefined, 2)}\n`;
}
