import type { Command } from 'commander';
import { collect, contextOption, examples, outputOption, profileOption, regionOption } from '../options.ts';
import type { StackFlags } from '../stack/request.ts';
import type { DeployFlags } from '../stack/run.ts';

const PACKAGE = ['Read the template before deploying it', 'tenon stack package --cluster prod'] as const;
const DEPLOY = [
  'Create or update a stack',
  'tenon stack deploy --cluster prod --region eu-west-1 --params prod.yaml',
] as const;
const REMOVE = ['Delete it', 'tenon stack remove --cluster prod --region eu-west-1'] as const;

const load = () => import('../stack/run.ts');

export function register(program: Command): void {
  const stack = program
    .command('stack')
    .summary("package, deploy or remove a cluster's CloudFormation stack")
    .addHelpText('after', examples(PACKAGE, DEPLOY, REMOVE));

  withStackOptions(stack.command('package'))
    .description('Write the CloudFormation template and the function archives to .serverless/, without calling AWS.')
    .addHelpText('after', examples(PACKAGE))
    .action(async (flags: StackFlags) => (await load()).packageStack(flags));

  withStackOptions(stack.command('deploy'))
    .description('Check the cluster and the account, then create or update the stack. Deployed parameters are kept.')
    .option('--unset <name>', 'put a deployed parameter back to its default (repeatable)', collect)
    .option('--skip-checks', 'deploy without checking first')
    .addHelpText('after', examples(DEPLOY))
    .action(async (flags: DeployFlags) => (await load()).deployStack(flags));

  withStackOptions(stack.command('remove'))
    .description('Delete the stack. Nodes, the tables and the bucket remain.')
    .addHelpText('after', examples(REMOVE))
    .action(async (flags: StackFlags) => (await load()).removeStack(flags));
}

function withStackOptions(command: Command): Command {
  const context = contextOption();
  context.description = 'a kubeconfig context that names the cluster and its region';
  return command
    .option('--cluster <name>', "the EKS cluster's name")
    .addOption(context)
    .addOption(regionOption())
    .addOption(profileOption())
    .option('--params <file>', 'a YAML file of stack parameters, which docs/settings.md lists')
    .option('--param <name=value>', 'a stack parameter, which wins over the file (repeatable)', collect)
    .addOption(outputOption());
}
