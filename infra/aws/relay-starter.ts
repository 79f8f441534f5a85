import { InvokeCommand, type LambdaClient } from '@aws-sdk/client-lambda';
import type { RelayStarter } from '../../core/ports/runtime.ts';
import { within } from './deadline.ts';

const TIME_LIMIT_MS = 10_000;

export function lambdaRelayStarter(client: LambdaClient, functionName: string): RelayStarter {
  return {
    async start() {
      const command = new InvokeCommand({ FunctionName: functionName, InvocationType: 'Event', Payload: '{}' });
      await within(TIME_LIMIT_MS, (options) => client.send(command, options));
    },
  };
}
