/** Parses YAML input. */

import { Composer, type CST, isNode, Lexer, Parser, parseDocument, type Document as YamlDocument } from 'yaml';
import { countOf } from '../../core/base/count.ts';
import { type Diagnostic, RefusedInput } from '../errors.ts';
import type { Document, Path } from './document.ts';
import { MAX_DEPTH, MAX_YAML_DOCUMENT_LENGTH, MAX_YAML_DOCUMENT_TOKENS, MIB } from './limits.ts';
import { maskPlaceholders } from './placeholders.ts';
import { placeAt } from './places.ts';
import { collecting, type Source } from './sources.ts';
import { startOfLine, syntaxError } from './yaml-errors.ts';
import { childOf } from './yaml-nodes.ts';
import { YamlValues } from './yaml-values.ts';

/** The library's own check for repeated keys takes quadratic time, so `YamlValues` does that. */
const OPTIONS = { uniqueKeys: false, prettyErrors: false } as const;
/** After this many tokens that belong to no document, the rest of the file is not read. */
const MAX_STRAY_TOKENS = 100;
const DOCUMENT_MARKER = /^---(?=\s|$)/gm;

/** Reads the documents that are well formed, and adds a diagnostic for each of the others. */
export function parseYaml(source: Source, diagnostics: Diagnostic[]): Document[] {
  refuseLargeDocuments(source);
  const values = new YamlValues(source, diagnostics);
  const documents: Document[] = [];
  for (const parsed of new Composer(OPTIONS).compose(tokensOf(source))) {
    const [start, , end] = parsed.range;
    // After its first syntax error, the rest of a document is guesswork.
    const [error] = parsed.errors;
    if (error) diagnostics.push(syntaxError(source, parsed, error));
    const readable = error ? [] : collecting(source, diagnostics, () => [values.read(parsed.contents)]);
    if (values.isPastAliasLimit) break;
    for (const value of readable)
      if (value !== null) documents.push({ value, offsetOf: locator(source.text, start, end) });
  }
  return documents;
}

function refusal(source: Source, offset: number, summary: string, fix: string): RefusedInput {
  return new RefusedInput([{ severity: 'error', summary, locate: () => placeAt(source, offset), fix }]);
}

function refuseLargeDocuments(source: Source): void {
  const starts = [0, ...Array.from(source.text.matchAll(DOCUMENT_MARKER), ({ index }) => index)];
  const start = starts.find((from, index) => isTooLarge(source.text.slice(from, starts[index + 1])));
  if (start === undefined) return;
  const limit = `${MAX_YAML_DOCUMENT_LENGTH / MIB} MiB or ${countOf(MAX_YAML_DOCUMENT_TOKENS, 'token')}`;
  const fix = 'give it as JSON (`kubectl get -o json`), or split it into several documents.';
  throw refusal(source, start, `a YAML document is larger than the limit of ${limit}`, fix);
}

/** Counting tokens is far quicker than parsing them. A character is at most two. */
function isTooLarge(document: string): boolean {
  if (document.length > MAX_YAML_DOCUMENT_LENGTH) return true;
  if (document.length * 2 < MAX_YAML_DOCUMENT_TOKENS) return false;
  let count = 0;
  for (const _ of new Lexer().lex(document)) if (++count > MAX_YAML_DOCUMENT_TOKENS) return true;
  return false;
}

function* tokensOf(source: Source): Generator<CST.Token> {
  const parser = new Parser();
  let errorCount = 0;
  for (const lexeme of new Lexer().lex(maskPlaceholders(source.text))) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error' && ++errorCount > MAX_STRAY_TOKENS) return;
      yield token;
    }
    if (parser.stack.length > MAX_DEPTH) {
      const summary = `lists and maps are nested more than ${MAX_DEPTH} deep`;
      throw refusal(source, parser.offset, summary, 'look for brackets that are never closed.');
    }
  }
  yield* parser.end();
}

/** Syntax trees are large and seldom needed, so a document is parsed again when a position in it is first wanted. */
function locator(text: string, start: number, end: number): Document['offsetOf'] {
  let parsed: YamlDocument | undefined;
  const from = startOfLine(text, start);
  return (path) => {
    parsed ??= parseDocument(maskPlaceholders(text.slice(from, end)), OPTIONS);
    return from + offsetIn(parsed, path);
  };
}

function offsetIn(document: YamlDocument, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const child = childOf(document, node, step);
    if (!child) break;
    node = child.value;
    const start = child.key ?? child.value;
    if (isNode(start)) offset = start.range?.[0] ?? offset;
  }
  return offset;
}
