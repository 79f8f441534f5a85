/** `tenon lint`: checks files or a cluster, and sets the exit status. */

import { printDiagnostics } from '../diagnostics.ts';
import { EXIT } from '../errors.ts';
import type { AccessOptions, InputOptions, OutputOptions } from '../options.ts';
import { printJson, printLines } from '../terminal.ts';
import { lintCluster } from './cluster.ts';
import { lintFiles } from './files.ts';
import { reportJson, reportText } from './report.ts';

export type LintFlags = InputOptions & OutputOptions & AccessOptions & { readonly strict?: boolean };

export async function runLint(flags: LintFlags): Promise<void> {
  const { findings, warnings } = flags.filename ? await lintFiles(flags.filename, flags) : await lintCluster(flags);
  printDiagnostics(warnings);
  if (flags.output === 'json') printJson(reportJson(findings));
  else printLines(reportText(findings));
  const fails = findings.some(({ severity }) => severity === 'error' || (flags.strict && severity === 'warning'));
  if (fails) process.exitCode = EXIT.failed;
}
