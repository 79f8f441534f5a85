import type { Command } from 'commander';
import { parseDuration } from '../../core/kubernetes/duration.ts';
import { type DeploymentOptions, withDeploymentOptions } from '../deployment/options.ts';
import { RefusedInput } from '../errors.ts';
import { examples, type OutputOptions, outputOption } from '../options.ts';
import { printJson, printLines } from '../terminal.ts';

export function register(program: Command): void {
  withDeploymentOptions(program.command('shadow-report'))
    .summary("compare Karpenter's fleet with the one that tenon would run")
    .description(
      "Compare the real fleet's cost with that of tenon's, and list what tenon would have done in shadow mode.",
    )
    .option('--since <duration>', 'how far back to list', '24h')
    .addOption(outputOption())
    .addHelpText('after', examples(['Look back over a week', 'tenon shadow-report --since 168h']))
    .action(async (flags: DeploymentOptions & OutputOptions & { readonly since: string }) => {
      const spanMs = parseDuration(flags.since) ?? 0;
      if (spanMs <= 0)
        throw new RefusedInput(`--since "${flags.since}" is not a duration`, 'write it as in 90m or 168h.');
      const [{ connect }, { shadowReport }, { shadowText }] = await Promise.all([
        import('../deployment/connect.ts'),
        import('../shadow/report.ts'),
        import('../shadow/text.ts'),
      ]);
      const report = await shadowReport((await connect(flags)).context, spanMs);
      if (flags.output === 'json') printJson(report);
      else printLines(shadowText(report));
    });
}
