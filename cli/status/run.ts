import { connect } from '../deployment/connect.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import type { OutputOptions } from '../options.ts';
import { printJson, printLines } from '../terminal.ts';
import { readStatus } from './status.ts';
import { statusText } from './text.ts';

export type StatusFlags = DeploymentOptions & OutputOptions;

export async function runStatus(flags: StatusFlags): Promise<void> {
  const status = await readStatus((await connect(flags)).context);
  if (flags.output === 'json') printJson(status);
  else printLines(statusText(status));
}
