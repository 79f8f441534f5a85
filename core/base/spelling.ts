/** Helpers for messages about what a user typed. */

import { distance } from 'fastest-levenshtein';
import { compareText } from './collections.ts';

const MAX_EDITS = 3;
const MAX_QUOTED_LENGTH = 80;

/** The known word that `word` is most likely a misspelling of. Short words get fewer edits, or all would match. */
export function closestWord(word: string, known: readonly string[]): string | undefined {
  const allowed = Math.min(MAX_EDITS, Math.ceil(word.length / 3));
  return known
    .filter((candidate) => Math.abs(candidate.length - word.length) <= allowed)
    .map((candidate) => ({ candidate, edits: distance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ edits }) => edits <= allowed)
    .sort((a, b) => a.edits - b.edits || compareText(a.candidate, b.candidate))[0]?.candidate;
}

/** A user's value as a message shows it: short, and with control characters escaped. */
export function quote(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object' && value !== null) return 'a map';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > MAX_QUOTED_LENGTH ? `${value.slice(0, MAX_QUOTED_LENGTH)}...` : value);
}
