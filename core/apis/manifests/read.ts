/** Reads an object against its schema, and words each complaint as a cause and a fix. */

import type * as z from 'zod';
import { memo } from '../../base/memo.ts';
import { closestWord, quote } from '../../base/spelling.ts';
import type { Problem, Reading } from './reading.ts';
import { tidy } from './tidy.ts';

type Advice = Omit<Problem, 'path'>;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  int: 'a whole number',
  number: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

export function readManifest<S extends z.ZodType>(schema: S, raw: unknown): Reading<z.output<S>> {
  const { value, problems, guessed } = tidy(schema, raw);
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success && problems.length === 0) return { ok: true, value: parsed.data };
  const guesses = new Set(guessed.map((path) => JSON.stringify(path)));
  const isGuessed = ({ path }: Problem) => path.some((_, end) => guesses.has(JSON.stringify(path.slice(0, end + 1))));
  const found = (parsed.error?.issues ?? []).map(toProblem).filter((problem) => !isGuessed(problem));
  return { ok: false, problems: [...problems, ...found] };
}

function toProblem(issue: z.core.$ZodIssue): Problem {
  return { path: issue.path.filter((step) => typeof step !== 'symbol'), ...advise(issue) };
}

function advise(issue: z.core.$ZodIssue): Advice {
  switch (issue.code) {
    case 'invalid_type':
      return adviseOnType(issue.expected, issue.input);
    case 'invalid_value':
      return adviseOnChoice(issue.values.map(String), issue.input);
    case 'too_small':
      return adviseOnSize(issue.input, `at least ${issue.minimum}`);
    case 'too_big':
      return adviseOnSize(issue.input, `at most ${issue.maximum}`);
    case 'custom':
      return { cause: issue.message, fix: String(issue.params?.fix) };
    default:
      return { cause: `${quote(issue.input)} is not valid here.`, fix: 'write a single number or piece of text.' };
  }
}

function adviseOnType(expected: string, input: unknown): Advice {
  const wanted = TYPE_NAMES[expected] ?? expected;
  if (input === undefined) return { cause: 'this field is required.', fix: `add it, as ${wanted}.` };
  if (expected === 'string' && typeof input === 'number') {
    return {
      cause: `YAML read this as the number ${input}, which may not be what was typed.`,
      fix: 'put the value in quotes.',
    };
  }
  const cause = `this must be ${wanted}, not ${quote(input)}.`;
  if (expected === 'array') return { cause, fix: 'start each item with "- ", or put the items in [brackets].' };
  if (wanted === TYPE_NAMES.object) return { cause, fix: 'write "key: value" lines, indented under the field.' };
  const isQuoted = typeof input === 'string' && /^(\d+|true|false)$/.test(input);
  return { cause, fix: `write ${wanted}${isQuoted ? ', without quotes' : ''}.` };
}

function adviseOnChoice(choices: readonly string[], input: unknown): Advice {
  const all = choices.length > 1 ? `one of ${choices.join(', ')}` : choices.join();
  if (input === undefined) return { cause: 'this field is required.', fix: `set it to ${all}.` };
  const meant = typeof input === 'string' && choices.length > 1 ? closestWord(input, choices) : undefined;
  return {
    cause: `${quote(input)} is not allowed here.`,
    fix: `${meant ? `did you mean "${meant}"? Use` : 'use'} ${all}.`,
  };
}

function adviseOnSize(input: unknown, bound: string): Advice {
  if (input === '') return { cause: 'it is empty.', fix: 'give it a value.' };
  if (typeof input === 'string') return { cause: `it has ${input.length} characters.`, fix: `use ${bound}.` };
  if (Array.isArray(input)) return { cause: `it has ${input.length} items.`, fix: `list ${bound}.` };
  return { cause: `${quote(input)} is out of range.`, fix: `use a value of ${bound}.` };
}

/** More than the pools or classes of a large cluster. Past it, all are read afresh. */
const MAX_REMEMBERED = 500;

/**
 * Caches a reader's results, since every pass reads the same few manifests and validation is slow. Only objects with a
 * UID are cached: they came from an API server as JSON, so their JSON text is a complete key, and nothing
 * changes them in place.
 */
export function withCache<T>(read: (raw: unknown) => Reading<T>): (raw: unknown) => Reading<T> {
  const byText = new Map<string, Reading<T>>();
  const byObject = new WeakMap<object, Reading<T>>();
  return (raw) => {
    if (!(raw as { metadata?: { uid?: unknown } } | undefined)?.metadata?.uid) return read(raw);
    if (byText.size > MAX_REMEMBERED) byText.clear();
    return memo(byObject, raw as object, () => memo(byText, JSON.stringify(raw), () => read(raw)));
  };
}
