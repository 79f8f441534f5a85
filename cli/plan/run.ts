import { printDiagnostics } from '../diagnostics.ts';
import { EXIT } from '../errors.ts';
import type { AccessOptions, InputOptions, OutputOptions } from '../options.ts';
import { printJson, printLines, progressLine } from '../terminal.ts';
import { consolidatedPreview } from './consolidate.ts';
import { planJson } from './json.ts';
import { previewPlan } from './preview.ts';
import { loadSituation } from './situation.ts';
import { planText } from './text.ts';

export type PlanFlags = InputOptions & OutputOptions & AccessOptions & { readonly consolidate?: boolean };

export async function runPlan(flags: PlanFlags): Promise<void> {
  const progress = progressLine();
  try {
    // Somebody may be typing on standard input.
    if (!flags.filename?.includes('-')) progress.show(flags.filename ? 'Reading files' : 'Reading the cluster');
    const situation = await loadSituation(flags);
    const plain = previewPlan(situation, (done) => progress.show('Planning', done));
    const onRound = (round: number) => progress.show(`Consolidating, round ${round}`);
    const preview = flags.consolidate ? consolidatedPreview(situation, plain, Date.now(), onRound) : plain;
    progress.clear();
    printDiagnostics([...situation.warnings, ...preview.warnings]);
    if (preview.warnings.some(({ severity }) => severity === 'error')) process.exitCode = EXIT.failed;
    if (flags.output === 'json') printJson(planJson(preview, situation.catalog));
    else printLines(planText(preview, situation.catalog));
  } finally {
    progress.clear();
  }
}
