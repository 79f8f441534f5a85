import { LambdaClient } from '@aws-sdk/client-lambda';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, test } from 'vitest';
import { lambdaRelayStarter } from '../../../infra/aws/relay-starter.ts';

test('the next relay is invoked without waiting for it', async () => {
  const lambda = mockClient(LambdaClient);
  await lambdaRelayStarter(new LambdaClient({}), 'tenon-relay').start();
  expect(lambda.call(0).args[0].input).toMatchObject({ FunctionName: 'tenon-relay', InvocationType: 'Event' });
});
