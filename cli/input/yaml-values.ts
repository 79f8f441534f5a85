/** Turns YAML syntax nodes into plain values. */

import { isDeepStrictEqual } from 'node:util';
import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { countOf } from '../../core/base/count.ts';
import { type Diagnostic, RefusedInput } from '../errors.ts';
import { type Fields, isFields, Unquoted } from './document.ts';
import { MAX_ALIASED_VALUES } from './limits.ts';
import { unmaskPlaceholders } from './placeholders.ts';
import { placeAt } from './places.ts';
import type { Source } from './sources.ts';

/** kubectl reads YAML 1.1, where these are booleans too. */
const OLD_BOOLEAN = /^(?:(yes|Yes|YES|on|On|ON)|no|No|NO|off|Off|OFF)$/;
/** There, too, a leading 0 makes a number octal, and digits may be grouped by underscores. */
const OLD_OCTAL = /^0[0-7]+$/;
const OLD_GROUPED = /^[1-9]\d*(_\d+)+$/;

/**
 * Turns the syntax trees of one file into values. Unlike the library's `toJS`, it keeps the spelling of numbers,
 * and limits aliases by what they expand to, so that one anchor can be used any reasonable number of times.
 */
export class YamlValues {
  readonly #source: Source;
  readonly #diagnostics: Diagnostic[];
  readonly #anchors = new Map<string, { value: unknown; size: number }>();
  #valueCount = 0;
  #aliasedCount = 0;

  constructor(source: Source, diagnostics: Diagnostic[]) {
    this.#source = source;
    this.#diagnostics = diagnostics;
  }

  get isPastAliasLimit(): boolean {
    return this.#aliasedCount > MAX_ALIASED_VALUES;
  }

  read(node: ParsedNode | null): unknown {
    if (node === null) return null;
    if (isAlias(node)) return this.#resolve(node);
    const before = this.#valueCount++;
    const value = isScalar(node) ? scalarValue(node) : this.#readCollection(node);
    if (node.anchor) this.#anchors.set(node.anchor, { value, size: this.#valueCount - before });
    return value;
  }

  #resolve(alias: Alias.Parsed): unknown {
    const anchored = this.#anchors.get(alias.source);
    if (!anchored) {
      const fix = `define &${alias.source} above it, or put quotes around text that starts with *.`;
      throw new RefusedInput([this.#at(alias, 'error', `the alias *${alias.source} has no anchor`, fix)]);
    }
    this.#valueCount += anchored.size;
    this.#aliasedCount += anchored.size;
    if (this.isPastAliasLimit) {
      const summary = `aliases expand to more than the limit of ${countOf(MAX_ALIASED_VALUES, 'value')}`;
      throw new RefusedInput([this.#at(alias, 'error', summary, 'use fewer aliases inside other anchors.')]);
    }
    return anchored.value;
  }

  #readCollection(node: YAMLMap.Parsed | YAMLSeq.Parsed): unknown {
    return isMap(node) ? this.#readMap(node) : node.items.map((item) => this.read(item));
  }

  #readMap(map: YAMLMap.Parsed): Fields | string {
    // To YAML, a `{{ .Values.x }}` at the start of a line is a map inside a map.
    if (this.#source.text.startsWith('{{', map.range[0]) && map.flow) return this.#textOf(map);
    const fields = new Map<string, unknown>();
    const bases: unknown[] = [];
    for (const pair of map.items) {
      const key = this.#keyOf(pair.key);
      const value = this.read(pair.value);
      if (key === '<<') {
        bases.push(value);
        continue;
      }
      if (fields.has(key) && (key === 'metadata' || !isDeepStrictEqual(fields.get(key), value)))
        this.#noteRepeat(pair.key, key);
      fields.set(key, value);
    }
    for (const base of bases.flat()) {
      if (!isFields(base))
        throw new RefusedInput([this.#at(map, 'error', '<< can only merge maps', 'write `<<: *anchor`.')]);
      for (const [key, value] of Object.entries(base)) if (!fields.has(key)) fields.set(key, value);
    }
    return Object.fromEntries(fields);
  }

  #keyOf(node: ParsedNode): string {
    const key = this.read(node);
    return typeof key === 'string' ? key : this.#textOf(node);
  }

  #noteRepeat(node: ParsedNode, key: string): void {
    const fix = 'remove one of them. If a new object starts here, put a line with --- before it.';
    if (key === 'metadata' || key === 'kind')
      throw new RefusedInput([this.#at(node, 'error', `"${key}" is given twice`, fix)]);
    this.#diagnostics.push(
      this.#at(node, 'warning', `"${key}" is given twice, and only the last counts`, 'remove one of them.'),
    );
  }

  #textOf({ range: [start, end] }: ParsedNode): string {
    return this.#source.text.slice(start, end);
  }

  #at({ range: [offset] }: ParsedNode, severity: Diagnostic['severity'], summary: string, fix: string): Diagnostic {
    return { severity, summary, locate: () => placeAt(this.#source, offset), fix };
  }
}

function scalarValue({ value, source, type, tag }: Scalar.Parsed): unknown {
  const meaning = (type === 'PLAIN' && !tag ? oldMeaningOf(source) : undefined) ?? value;
  if (typeof meaning === 'number' || typeof meaning === 'boolean') return new Unquoted(meaning, source);
  return value === null ? null : unmaskPlaceholders(source);
}

function oldMeaningOf(plain: string): number | boolean | undefined {
  if (OLD_OCTAL.test(plain)) return Number.parseInt(plain, 8);
  if (OLD_GROUPED.test(plain)) return Number(plain.replaceAll('_', ''));
  const match = OLD_BOOLEAN.exec(plain);
  return match ? match[1] !== undefined : undefined;
}
