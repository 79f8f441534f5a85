/** What `adopt` and `release` have to say. */

import { printDiagnostics } from '../diagnostics.ts';
import { type Diagnostic, EXIT } from '../errors.ts';
import { printLines } from '../terminal.ts';

export interface Result {
  readonly lines: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

export function failure(summary: string, fix: string): Diagnostic {
  return { severity: 'error', summary, fix };
}

export function printResult({ lines, diagnostics }: Result): void {
  printLines(lines);
  printDiagnostics(diagnostics);
  if (diagnostics.some(({ severity }) => severity === 'error')) process.exitCode = EXIT.failed;
}
