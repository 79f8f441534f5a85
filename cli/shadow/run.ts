/** `tenon shadow-report`: reads a deployment, and prints the comparison. */

import { connect } from '../deployment/connect.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import { parseTime } from '../deployment/times.ts';
import { RefusedInput } from '../errors.ts';
import type { OutputOptions } from '../options.ts';
import { printJson, printLines } from '../terminal.ts';
import { shadowReport } from './report.ts';
import { shadowText } from './text.ts';

export interface ShadowFlags extends DeploymentOptions, OutputOptions {
  readonly since: string;
}

export async function runShadowReport(flags: ShadowFlags): Promise<void> {
  const now = Date.now();
  const spanMs = now - parseTime('--since', flags.since, now);
  if (spanMs <= 0) throw new RefusedInput(`--since ${flags.since} is not in the past`, 'write it as in 90m or 7d.');
  const report = await shadowReport((await connect(flags)).context, spanMs);
  if (flags.output === 'json') printJson(report);
  else printLines(shadowText(report));
}
