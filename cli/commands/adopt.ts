import type { Command } from 'commander';
import type { AdoptOptions } from '../adopt/adopt.ts';
import { printResult } from '../adopt/result.ts';
import { type DeploymentOptions, withDeploymentOptions } from '../deployment/options.ts';
import { examples, type OutputOptions, outputOption } from '../options.ts';

export function register(program: Command): void {
  withDeploymentOptions(program.command('adopt'))
    .summary("take over Karpenter's nodes, and end shadow mode")
    .description(
      "Take over a stopped Karpenter's NodeClaims, Nodes and instances, then end shadow mode. Safe to repeat.",
    )
    .option('--dry-run', 'show what would happen, and change nothing')
    .option('--allow-drift', 'go ahead even if tenon would find drift that Karpenter has not')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(['See what would be adopted', 'tenon adopt --dry-run'], ['Take over', 'tenon adopt --cluster prod']),
    )
    .action(async (flags: DeploymentOptions & OutputOptions & AdoptOptions) => {
      const [{ connect }, { adoptCluster }] = await Promise.all([
        import('../deployment/connect.ts'),
        import('../adopt/adopt.ts'),
      ]);
      printResult(await adoptCluster((await connect(flags)).context, flags), flags);
    });
}
