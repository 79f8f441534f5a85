import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  Parser,
  parseDocument,
  type YAMLError,
  type Document as YamlDocument,
} from 'yaml';
import { type Diagnostic, RefusedInput } from '../errors.ts';
import type { Document, Path } from './document.ts';
import { MAX_DEPTH, MAX_YAML_DOCUMENT_LENGTH, MIB } from './limits.ts';
import { fixForPlaceholder, placeholderIn } from './placeholders.ts';
import { placeAt, type Source } from './sources.ts';
import { YamlValues } from './yaml-values.ts';

/** The library's own check for repeated keys takes quadratic time, so `YamlValues` does that. */
const OPTIONS = { uniqueKeys: false, prettyErrors: false } as const;
const DOCUMENT_MARKER = /^---(?=\s|$)/gm;

/** Reads the documents that are well formed, and adds a diagnostic for each of the others. */
export function parseYaml(source: Source, diagnostics: Diagnostic[]): Document[] {
  refuseLongDocuments(source);
  const values = new YamlValues(source, diagnostics);
  const documents: Document[] = [];
  for (const parsed of new Composer(OPTIONS).compose(tokensOf(source))) {
    const [start, , end] = parsed.range;
    // After its first syntax error, the rest of a document is guesswork.
    const [error] = parsed.errors;
    if (error) diagnostics.push(syntaxError(source, error, start, end));
    else documents.push({ value: values.read(parsed.contents), offsetOf: locator(source.text, start, end) });
  }
  return documents;
}

function refuseLongDocuments(source: Source): void {
  const starts = [0, ...Array.from(source.text.matchAll(DOCUMENT_MARKER), ({ index }) => index)];
  const start = starts.find(
    (from, index) => (starts[index + 1] ?? source.text.length) - from > MAX_YAML_DOCUMENT_LENGTH,
  );
  if (start === undefined) return;
  const summary = `a YAML document is larger than the limit of ${MAX_YAML_DOCUMENT_LENGTH / MIB} MiB`;
  const fix = 'give it as JSON (`kubectl get -o json`), or split it into several documents.';
  throw new RefusedInput([{ severity: 'error', summary, locate: () => placeAt(source, start), fix }]);
}

function* tokensOf(source: Source): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(source.text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH) {
      const summary = `lists and maps are nested more than ${MAX_DEPTH} deep`;
      const fix = 'look for brackets that are never closed.';
      throw new RefusedInput([{ severity: 'error', summary, locate: () => placeAt(source, parser.offset), fix }]);
    }
  }
  yield* parser.end();
}

function syntaxError(
  source: Source,
  { pos: [offset], message, code }: YAMLError,
  start: number,
  end: number,
): Diagnostic {
  const { text } = source;
  const lineStart = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  // A template directive on a line of its own upsets the parser only some lines later.
  const directive = text.slice(start, end).search(/^ *\{\{/m);
  const suspects = directive < 0 ? [lineStart] : [lineStart, start + directive];
  for (const suspect of suspects) {
    const placeholder = placeholderIn(text.slice(suspect, end).split('\n', 1).join());
    if (!placeholder) continue;
    const locate = () => placeAt(source, suspect);
    return {
      severity: 'error',
      summary: `${placeholder} was never filled in`,
      locate,
      fix: fixForPlaceholder(placeholder),
    };
  }
  const fix =
    code === 'TAB_AS_INDENT'
      ? 'indent with spaces.'
      : 'check the indentation, quotes and brackets here and just above.';
  return {
    severity: 'error',
    summary: 'this is not valid YAML or JSON',
    locate: () => placeAt(source, offset),
    cause: message,
    fix,
  };
}

/** Syntax trees are large and seldom needed, so a document is parsed again when a position in it is first wanted. */
function locator(text: string, start: number, end: number): Document['offsetOf'] {
  let parsed: YamlDocument | undefined;
  const from = start === 0 ? 0 : text.lastIndexOf('\n', start - 1) + 1;
  return (path) => {
    parsed ??= parseDocument(text.slice(from, end), OPTIONS);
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
    if (isNode(child.key)) offset = child.key.range?.[0] ?? offset;
  }
  return offset;
}

/** Follows aliases and merge keys to where the value is really written. */
function childOf(
  document: YamlDocument,
  parent: unknown,
  step: string | number,
): { key: unknown; value: unknown } | undefined {
  const node = isAlias(parent) ? parent.resolve(document) : parent;
  if (isSeq(node)) return typeof step === 'number' ? { key: node.items[step], value: node.items[step] } : undefined;
  if (!isMap(node)) return undefined;
  const own = node.items.findLast(({ key }) => isScalar(key) && key.source === step);
  if (own) return own;
  const merged = node.items.filter(({ key }) => isScalar(key) && key.source === '<<');
  const bases = merged.flatMap(({ value }) => (isSeq(value) ? value.items : [value]));
  return bases.map((base) => childOf(document, base, step)).find(Boolean);
}
