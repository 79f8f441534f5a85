/** Runs osls on the package's own `serverless.yml` and the bundles that were built with this command. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SETTLED_VARIABLE } from '../../infra/stack/names.ts';
import type { StackRequest } from './request.ts';

/** This code runs from `dist/cli/`. */
const PACKAGE_ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const SERVICE_FILES = ['serverless.yml', 'dist/functions', 'dist/plugin.cjs', 'dist/stack.cjs'];
export const NO_TELEMETRY = { SLS_TELEMETRY_DISABLED: '1', SLS_NOTIFICATIONS_MODE: 'off' };

export const OUTPUT_FOLDER = '.serverless';

type FrameworkCommand = 'package' | 'deploy' | 'remove';

/** osls writes beside `serverless.yml`, and an installed package may be read-only, so it is given a copy. */
export async function runFramework(command: FrameworkCommand, request: StackRequest): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'tenon-stack-'));
  try {
    for (const path of SERVICE_FILES) await cp(join(PACKAGE_ROOT, path), join(folder, path), { recursive: true });
    await runOsls(folder, command, request);
    if (command === 'package') await cp(join(folder, OUTPUT_FOLDER), OUTPUT_FOLDER, { recursive: true });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function runOsls(
  cwd: string,
  command: FrameworkCommand,
  { region, profile, pairs }: StackRequest,
): Promise<void> {
  const osls = fileURLToPath(import.meta.resolve('osls/bin/serverless.js'));
  const flags = [`--region=${region}`, ...pairs.map((pair) => `--param=${pair}`)];
  if (profile) flags.push(`--aws-profile=${profile}`);
  const child = spawn(process.execPath, [osls, command, ...flags], {
    cwd,
    env: { ...process.env, ...NO_TELEMETRY, [SETTLED_VARIABLE]: '1' },
    // Its progress stays off standard output, which is for the result.
    stdio: ['inherit', process.stderr, process.stderr],
  });
  const [status] = await once(child, 'exit');
  if (status !== 0) throw new Error(`could not ${command} the stack; the reason is above`);
}
