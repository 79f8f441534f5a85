/** Runs osls on `serverless.yml`. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { buildFunctions, buildStack } from './bundles.ts';

const OSLS = 'node_modules/osls/bin/serverless.js';
const QUIET = { SLS_TELEMETRY_DISABLED: '1', SLS_NOTIFICATIONS_MODE: 'off' };

export interface FrameworkRun {
  readonly region: string;
  /** Stack parameters, each as `name=value`. */
  readonly pairs: readonly string[];
  readonly flags?: readonly string[];
}

/** Builds what the file refers to, then runs the command. Gives its exit status. */
export async function runFramework(command: 'package' | 'deploy' | 'remove', run: FrameworkRun): Promise<number> {
  await Promise.all([buildFunctions(), buildStack()]);
  const parameters = run.pairs.map((pair) => `--param=${pair}`);
  const args = [OSLS, command, `--region=${run.region}`, ...parameters, ...(run.flags ?? [])];
  const child = spawn(process.execPath, args, { stdio: 'inherit', env: { ...process.env, ...QUIET } });
  const [status] = await once(child, 'exit');
  return status ?? 1;
}
