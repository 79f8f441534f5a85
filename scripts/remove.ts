import { runFramework } from './framework.ts';
import { readTarget, stackCommand } from './stack-options.ts';

const command = stackCommand('remove')
  .description('Deletes the stack. Nodes, the tables and the bucket remain.')
  .parse();

process.exitCode = await runFramework('remove', readTarget(command));
if (process.exitCode === 0) console.log('\nNext, release the nodes: tenon uninstall');
