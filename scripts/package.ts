import { runFramework } from './framework.ts';
import { readStackOptions, type StackOptions, stackCommand } from './stack-options.ts';

const command = stackCommand('package')
  .description('Writes the CloudFormation template and the function archives, without calling AWS.')
  .option('--out <folder>', 'where to write them', '.serverless')
  .parse();

const { region = 'us-east-1', out } = command.opts<StackOptions & { out: string }>();
const { pairs } = readStackOptions(command);
process.exitCode = await runFramework('package', { region, pairs, flags: [`--package=${out}`] });
