// One execution environment: loads a bundle, then runs its handler on each event that the lab sends.
import { pathToFileURL } from 'node:url';

const [module, exportName] = process.argv.slice(2);
const loaded = import(pathToFileURL(module).href);

process.on('disconnect', () => process.exit());
process.on('message', async ({ event, deadline, awsRequestId }) => {
  const context = {
    awsRequestId,
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    getRemainingTimeInMillis: () => deadline - Date.now(),
  };
  try {
    process.send({ kind: 'returned', value: await (await loaded)[exportName](event, context) });
  } catch (error) {
    console.error(error);
    process.send({ kind: 'failed', message: String(error) });
  }
});
