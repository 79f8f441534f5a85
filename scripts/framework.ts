/** Runs osls on `serverless.yml`. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { buildFunctions, buildStack } from './bundles.ts';

const NO_TELEMETRY = { SLS_TELEMETRY_DISABLED: '1', SLS_NOTIFICATIONS_MODE: 'off' };

type FrameworkCommand = 'package' | 'deploy' | 'remove';

export interface FrameworkRun {
  readonly region: string;
  /** Stack parameters, each as `name=value`. */
  readonly pairs: readonly string[];
}

/** Builds what `serverless.yml` refers to, for a copy of it in `folder`. */
export async function buildService(folder: string): Promise<void> {
  await Promise.all([buildFunctions(join(folder, 'dist/functions')), buildStack(join(folder, 'dist/stack.cjs'))]);
}

/** Node's arguments and environment for one run of osls. */
export function frameworkCall(command: FrameworkCommand, { region, pairs }: FrameworkRun) {
  const osls = resolve('node_modules/osls/bin/serverless.js');
  return { args: [osls, command, `--region=${region}`, ...pairs.map((pair) => `--param=${pair}`)], env: NO_TELEMETRY };
}

/** Gives the exit status. */
export async function runFramework(command: FrameworkCommand, run: FrameworkRun): Promise<number> {
  await buildService('.');
  const { args, env } = frameworkCall(command, run);
  const [status] = await once(
    spawn(process.execPath, args, { stdio: 'inherit', env: { ...process.env, ...env } }),
    'exit',
  );
  return status ?? 1;
}
