import type { Command } from 'commander';
import { printResult } from '../adopt/result.ts';
import { type DeploymentOptions, withDeploymentOptions } from '../deployment/options.ts';
import { examples, type OutputOptions, outputOption } from '../options.ts';
import { printLines } from '../terminal.ts';

export function register(program: Command): void {
  withDeploymentOptions(program.command('release'))
    .summary('give the nodes back to Karpenter, and return to shadow mode')
    .description('Put tenon in shadow mode, and leave its nodes so that Karpenter can take them on. Safe to repeat.')
    .option('--dry-run', 'show what would happen, and change nothing')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples([
        'Go back to Karpenter',
        'tenon release && kubectl scale deployment karpenter --namespace kube-system --replicas 2',
      ]),
    )
    .action(async (flags: DeploymentOptions & OutputOptions & { readonly dryRun?: boolean }) => {
      const [{ connect }, { releaseCluster }] = await Promise.all([
        import('../deployment/connect.ts'),
        import('../adopt/release.ts'),
      ]);
      const onWait = (seconds: number) =>
        printLines([`Waiting ${seconds}s for tenon's functions to finish.`], process.stderr);
      printResult(await releaseCluster((await connect(flags)).context, { dryRun: flags.dryRun, onWait }), flags);
    });
}
