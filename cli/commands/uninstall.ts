import type { Command } from 'commander';
import type { UninstallFlags } from '../install/run.ts';
import { examples, outputOption, withAccessOptions } from '../options.ts';

export function register(program: Command): void {
  withAccessOptions(program.command('uninstall'))
    .summary('let go of a cluster, leaving its nodes running')
    .description(
      "Remove tenon's RBAC, finalizers and taints from a cluster. Nodes keep running; CRDs and manifests stay.",
    )
    .option('-y, --yes', 'do not ask, even if a stack still serves the cluster')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples([
        'Remove the stack, then release its cluster',
        'tenon stack remove --context staging && tenon uninstall --context staging',
      ]),
    )
    .action(async (flags: UninstallFlags) => {
      const { runUninstall } = await import('../install/run.ts');
      await runUninstall(flags);
    });
}
