/** Keeps `tenon uninstall` from cutting off a deployment that is still at work, unless that is what the user wants. */

import { createInterface } from 'node:readline/promises';
import { describeError } from '../../core/base/errors.ts';
import { connect } from '../deployment/connect.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import { NoStack } from '../deployment/stack.ts';
import { RefusedInput } from '../errors.ts';
import { printLines } from '../terminal.ts';

const HARM = 'Without its access tenon launches no nodes, drains none and handles no interruptions.';

/** Returns if the stack is known to be gone, or the user says yes. */
export async function confirmUninstall(options: DeploymentOptions): Promise<void> {
  const danger = await connect(options).then(
    ({ stackName }) => `stack ${stackName} still serves this cluster`,
    (error: unknown) =>
      error instanceof NoStack ? undefined : `a stack may still serve this cluster (${describeError(error)})`,
  );
  if (!danger) return;
  const fix = 'remove the stack first with `tenon stack remove`, or give --yes to uninstall regardless.';
  if (!process.stdin.isTTY) throw new RefusedInput([{ severity: 'error', summary: danger, cause: HARM, fix }]);

  printLines([`warning: ${danger}. ${HARM}`], process.stderr);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject the question.
  const answer = await terminal.question('Uninstall regardless? [y/N] ').catch(() => '');
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new RefusedInput('nothing was uninstalled', fix);
}
