import { countOf } from '../core/base/count.ts';
import type { LogFields } from '../core/ports/runtime.ts';
import type { Diagnostic } from './errors.ts';
import { printLines } from './terminal.ts';

/** Past this many, the rest are nearly always the same mistake again. */
const MAX_SHOWN = 100;
/** Messages quote users' values, which may be of any length. */
const MAX_LINE_LENGTH = 1000;

export function formatDiagnostic({ severity, summary, locate, field, cause, fix }: Diagnostic): string[] {
  const { file, line, excerpt } = locate?.() ?? {};
  const lines = [
    `${severity}: ${summary}`,
    file && `  --> ${file}${line ? `:${line}` : ''}`,
    excerpt && `${String(line).padStart(5)} | ${excerpt}`,
    field && `  field: ${field}`,
    cause && `  cause: ${cause}`,
    fix && `  fix:   ${fix}`,
  ];
  return lines.flatMap((text) => (text ? [shorten(text)] : []));
}

function shorten(text: string): string {
  const half = MAX_LINE_LENGTH / 2;
  return text.length > MAX_LINE_LENGTH ? `${text.slice(0, half)}...${text.slice(-half)}` : text;
}

/** The fields of a line of tenon's log, as a diagnostic's cause. */
export function describeFields(fields: LogFields = {}): string {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join(', ');
}

/** Writes to standard error, errors before warnings. */
export function printDiagnostics(diagnostics: readonly Diagnostic[]): void {
  const ordered = diagnostics.toSorted((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'));
  const lines = ordered.slice(0, MAX_SHOWN).flatMap((diagnostic) => [...formatDiagnostic(diagnostic), '']);
  if (ordered.length > MAX_SHOWN) lines.push(`${countOf(ordered.length - MAX_SHOWN, 'more problem')} not shown.`);
  printLines(lines, process.stderr);
}
