import type { Command } from 'commander';
import { type DeploymentOptions, withDeploymentOptions } from '../deployment/options.ts';
import { examples, type OutputOptions, outputOption } from '../options.ts';

export function register(program: Command): void {
  withDeploymentOptions(program.command('doctor'))
    .summary('check a deployment from end to end')
    .description('Check the stack, the account and the cluster, and say how to fix each failure. It changes nothing.')
    .addOption(outputOption())
    .addHelpText('after', examples(['Check the deployment of one cluster', 'tenon doctor --cluster prod']))
    .action(async (flags: DeploymentOptions & OutputOptions) => {
      const { runDoctor } = await import('../doctor/run.ts');
      await runDoctor(flags);
    });
}
