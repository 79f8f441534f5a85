/** Brings an object as people write it to the form that its schema expects, and finds fields that do not belong. */

import * as z from 'zod';
import { closestWord, quote } from '../../base/spelling.ts';
import type { Problem } from './reading.ts';

type Path = Problem['path'];

interface Hints {
  /** Fields that are fine, and that nothing reads. */
  readonly ignored?: readonly string[];
  /** Fields that belong elsewhere, each with its fix. */
  readonly misplaced?: Readonly<Record<string, string>>;
  /** Which unquoted numbers still mean what was typed. By default, whole ones: `1.10` arrives as `1.1`. */
  readonly unquoted?: (value: number) => boolean;
}

export const hints = z.registry<Hints>();

interface Tidied {
  readonly value: unknown;
  readonly problems: readonly Problem[];
  /** Fields filled from a misspelt one, so that they are not also reported as missing. */
  readonly guessed: readonly Path[];
}

interface Findings {
  readonly problems: Problem[];
  readonly guessed: Path[];
}

export function tidy(schema: z.core.$ZodType, raw: unknown): Tidied {
  const findings: Findings = { problems: [], guessed: [] };
  return { value: tidyValue(schema, raw, [], findings), ...findings };
}

function tidyValue(schema: z.core.$ZodType, value: unknown, path: Path, findings: Findings): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return tidyValue(schema.unwrap(), value, path, findings);
  }
  if (schema instanceof z.ZodString) return asText(schema, value);
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => tidyValue(schema.element, item, [...path, index], findings));
  }
  if (schema instanceof z.ZodRecord && isMap(value)) {
    const { valueType } = schema;
    return Object.fromEntries(
      entriesOf(value).map(([key, item]) => [key, tidyValue(valueType, item, [...path, key], findings)]),
    );
  }
  return schema instanceof z.ZodObject && isMap(value) ? tidyObject(schema, value, path, findings) : value;
}

function asText(schema: z.ZodString, value: unknown): unknown {
  const isExact = hints.get(schema)?.unquoted ?? Number.isSafeInteger;
  return typeof value === 'boolean' || (typeof value === 'number' && isExact(value)) ? String(value) : value;
}

function tidyObject(schema: z.ZodObject, value: object, path: Path, findings: Findings): unknown {
  const { ignored = [], misplaced = {} } = hints.get(schema) ?? {};
  const fields = Object.keys(schema.shape);
  const tidied = new Map<string, unknown>();
  const written = new Map(entriesOf(value));
  for (const [key, item] of written) {
    if (fields.includes(key)) {
      tidied.set(key, tidyValue(schema.shape[key], item, [...path, key], findings));
      continue;
    }
    if (ignored.includes(key)) continue;
    const move = Object.hasOwn(misplaced, key) ? misplaced[key] : undefined;
    const meant = move ? undefined : closestWord(key, fields);
    if (schema.def.catchall && !move && !meant) {
      tidied.set(key, item);
      continue;
    }
    const fix = move ?? (meant ? `did you mean "${meant}"?` : `remove it, or use one of ${fields.join(', ')}.`);
    findings.problems.push({ path: [...path, key], cause: `there is no field ${quote(key)} here.`, fix });
    if (meant && !written.has(meant)) {
      tidied.set(meant, item);
      findings.guessed.push([...path, meant]);
    }
  }
  return Object.fromEntries(tidied);
}

/** A key with nothing after it is null in YAML. The API server drops those too. */
function entriesOf(map: object): [string, unknown][] {
  return Object.entries(map).filter(([, item]) => item !== null && item !== undefined);
}

function isMap(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
