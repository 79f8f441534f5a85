import { connect } from '../deployment/connect.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import { printDiagnostics } from '../diagnostics.ts';
import type { OutputOptions } from '../options.ts';
import { printJson, printLines } from '../terminal.ts';
import { explain, subjectOf } from './explain.ts';
import { explanationText } from './explanation.ts';

export interface ExplainFlags extends DeploymentOptions, OutputOptions {
  readonly namespace?: string;
}

export async function runExplain(words: readonly string[], flags: ExplainFlags): Promise<void> {
  const subject = subjectOf(words, flags.namespace);
  const explanation = await explain((await connect(flags)).context, subject);
  printDiagnostics(explanation.warnings.map((summary) => ({ severity: 'warning', summary })));
  if (flags.output === 'json') printJson(explanation);
  else printLines(explanationText(explanation));
}
