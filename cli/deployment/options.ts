/** The flags of every command that reads a deployed stack. This file loads no SDK, so that `--help` starts at once. */

import { type Command, Option } from 'commander';
import { type AccessOptions, contextOption, profileOption, regionOption } from '../options.ts';

export interface DeploymentOptions extends AccessOptions {
  readonly cluster?: string;
}

export function withDeploymentOptions(command: Command): Command {
  return command
    .addOption(new Option('--cluster <name>', "EKS cluster, in place of the kubeconfig context's"))
    .addOption(contextOption())
    .addOption(regionOption())
    .addOption(profileOption());
}
