import type { Command } from 'commander';
import { withDeploymentOptions } from '../deployment/options.ts';
import { examples, outputOption } from '../options.ts';
import type { StatusFlags } from '../status/run.ts';

export function register(program: Command): void {
  const command = program
    .command('status')
    .summary("show a deployment's cost, pools, nodes, moves and health")
    .description("Show totals and cost, pools against their limits, nodes, moves under way and the relay's health.")
    .addOption(outputOption());
  withDeploymentOptions(command)
    .addHelpText(
      'after',
      examples(
        ["See the current kubeconfig context's cluster", 'tenon status'],
        ['See another, with no kubeconfig', 'tenon status --cluster shop --region eu-west-1'],
        ['Get the hourly cost in a script', 'tenon status -o json | jq .totals.costPerHour'],
      ),
    )
    .action(async (flags: StatusFlags) => {
      const { runStatus } = await import('../status/run.ts');
      await runStatus(flags);
    });
}
