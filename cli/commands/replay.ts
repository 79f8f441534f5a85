import type { Command } from 'commander';
import { withDeploymentOptions } from '../deployment/options.ts';
import { examples, filesOption, outputOption, setOption } from '../options.ts';
import type { ReplayFlags } from '../replay/run.ts';

export function register(program: Command): void {
  const command = program
    .command('replay')
    .summary('run a stored decision again, as it was or under edited manifests')
    .description('Run a stored decision again from its stored inputs, and compare the results. Nothing is changed.')
    .argument('<decision>', "a decision's ID; or a claim, node or instance, for the latest decision about it")
    .addOption(filesOption())
    .addOption(setOption())
    .addOption(outputOption());
  withDeploymentOptions(command)
    .addHelpText(
      'after',
      examples(
        ['Run a decision again', 'tenon replay 20260701T090000Z-provision-5c1e07ab'],
        ['What would this pool have launched in place of that claim?', 'tenon replay general-7kq2d -f nodepool.yaml'],
        ['Try a setting', 'tenon replay general-7kq2d --set preferencePolicy=Ignore'],
      ),
    )
    .action(async (name: string, flags: ReplayFlags) => {
      const { runReplay } = await import('../replay/run.ts');
      await runReplay(name, flags);
    });
}
