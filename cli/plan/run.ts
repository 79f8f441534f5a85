/** `tenon plan`: loads the facts, previews what the controllers would do, and prints it. */

import { printDiagnostics } from '../diagnostics.ts';
import { EXIT } from '../errors.ts';
import { loadFacts } from '../input/facts.ts';
import type { AccessOptions, InputOptions, OutputOptions } from '../options.ts';
import { printJson, printLines, progressLine } from '../terminal.ts';
import { planJson } from './json.ts';
import { previewPlan } from './preview.ts';
import { planText } from './text.ts';

export type PlanFlags = InputOptions & OutputOptions & AccessOptions & { readonly consolidate?: boolean };

export async function runPlan(flags: PlanFlags): Promise<void> {
  const progress = progressLine();
  try {
    // Somebody may be typing on standard input.
    if (!flags.filename?.includes('-')) progress.show(flags.filename ? 'Reading files' : 'Reading the cluster');
    const { facts, warnings } = await loadFacts(flags);
    const preview = previewPlan(facts, {
      consolidate: flags.consolidate,
      onProgress: (done) => progress.show('Planning', done),
      onRound: (round) => progress.show(`Consolidating, round ${round}`),
    });
    progress.clear();
    printDiagnostics([...warnings, ...preview.warnings]);
    if (preview.warnings.some(({ severity }) => severity === 'error')) process.exitCode = EXIT.failed;
    if (flags.output === 'json') printJson(planJson(preview, facts.catalog));
    else printLines(planText(preview, facts.catalog));
  } finally {
    progress.clear();
  }
}
