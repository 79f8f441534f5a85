import { runFramework } from './framework.ts';
import { readStackOptions, type StackOptions, stackCommand } from './stack-options.ts';

const command = stackCommand('package')
  .description('Writes the CloudFormation template and the function archives to .serverless/, without calling AWS.')
  .parse();

const { region = 'us-east-1' } = command.opts<StackOptions>();
process.exitCode = await runFramework('package', { region, pairs: readStackOptions(command).pairs });
