import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { mockClient } from 'aws-sdk-client-mock';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { connect } from '../../../cli/deployment/connect.ts';
import { QUEUE_NAMES } from '../../../events/messages.ts';
import { logicalId } from '../../../infra/stack/names.ts';

const cloudFormation = mockClient(CloudFormationClient);
const lambda = mockClient(LambdaClient);
const shop = { cluster: 'shop', region: 'eu-west-1' };
const failure = (name, message) => Object.assign(new Error(message), { name });

beforeEach(() => {
  cloudFormation.reset();
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
  for (const name of ['KUBECONFIG', 'AWS_CONFIG_FILE', 'AWS_SHARED_CREDENTIALS_FILE']) vi.stubEnv(name, '/nonexistent');
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'test');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'test');
});
afterEach(() => vi.unstubAllEnvs());

test("gives the stack's own settings, and not those of the caller's environment", async () => {
  vi.stubEnv('RESERVED_ENIS', '3');
  const names = ['StateTableName', 'AuditTableName', 'BucketName', 'EventBusName', 'RelayFunctionName'];
  const Outputs = [...names, ...QUEUE_NAMES.map((queue) => logicalId(queue, 'QueueUrl'))].map((OutputKey) => ({
    OutputKey,
    OutputValue: `the-${OutputKey}`,
  }));
  cloudFormation.on(DescribeStacksCommand, { StackName: 'tenon-shop' }).resolves({ Stacks: [{ Outputs }] });
  lambda
    .on(GetFunctionConfigurationCommand, { FunctionName: 'the-RelayFunctionName' })
    .resolves({ Environment: { Variables: { CLUSTER_NAME: 'shop', DEPLOYMENT_ID: 'one', STEERING: 'false' } } });
  const { context } = await connect(shop);
  expect(context.settings).toMatchObject({
    deploymentId: 'one',
    awsRegion: 'eu-west-1',
    steering: false,
    reservedEnis: 0,
  });
});

test.each([
  [failure('ValidationError', 'Stack with id tenon-shop does not exist'), 'has no tenon stack in eu-west-1'],
  [failure('ExpiredToken', 'The token is expired'), 'AWS refused your credentials'],
  [failure('AccessDenied', 'Not authorized'), 'you may not call cloudformation:DescribeStacks'],
])('explains %s', async (error, summary) => {
  cloudFormation.rejects(error);
  await expect(connect(shop)).rejects.toThrow(summary);
});

test('says that a stack is unfinished', async () => {
  cloudFormation.resolves({ Stacks: [{ StackStatus: 'ROLLBACK_COMPLETE' }] });
  await expect(connect(shop)).rejects.toThrow('tenon-shop is ROLLBACK_COMPLETE');
});

test('names what is missing before any call', async () => {
  await expect(connect({})).rejects.toThrow('there is no kubeconfig');
  await expect(connect({ cluster: 'shop' })).rejects.toThrow('no AWS region is set');
  vi.stubEnv('AWS_ACCESS_KEY_ID', undefined);
  await expect(connect(shop)).rejects.toThrow('found no AWS credentials');
  expect(cloudFormation.calls()).toEqual([]);
});
