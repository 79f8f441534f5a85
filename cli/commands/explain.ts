import type { Command } from 'commander';
import { withDeploymentOptions } from '../deployment/options.ts';
import type { ExplainFlags } from '../explain/run.ts';
import { examples, outputOption } from '../options.ts';

export function register(program: Command): void {
  const command = program
    .command('explain')
    .summary('say why a pod is pending, or why a node came, stays or went')
    .description('Say why a pod is pending, why a node has its type, and why it is still here or why it went.')
    .argument('<kind>', 'pod, node or claim; or a name alone')
    .argument('[name]', "a pod's [NAMESPACE/]NAME, a node's or claim's name, or an instance ID")
    .option('-n, --namespace <name>', "the pod's namespace, if several have a pod of its name")
    .addOption(outputOption());
  withDeploymentOptions(command)
    .addHelpText(
      'after',
      examples(
        ['Why is this pod pending?', 'tenon explain pod shop/web-6d4f9-x2k8p'],
        ['Why is this node still here, and why this type?', 'tenon explain node ip-10-0-3-17.ec2.internal'],
        ['What became of a claim that is gone?', 'tenon explain claim general-7kq2d'],
      ),
    )
    .action(async (kind: string, name: string | undefined, flags: ExplainFlags) => {
      const { runExplain } = await import('../explain/run.ts');
      await runExplain(name === undefined ? [kind] : [kind, name], flags);
    });
}
