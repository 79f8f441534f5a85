import { GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { DescribeAccessEntryCommand, DescribeClusterCommand } from '@aws-sdk/client-eks';
import { DescribeRuleCommand } from '@aws-sdk/client-eventbridge';
import { GetRoleCommand } from '@aws-sdk/client-iam';
import { GetAccountSettingsCommand, GetFunctionConfigurationCommand } from '@aws-sdk/client-lambda';
import { ListSubscriptionsByTopicCommand } from '@aws-sdk/client-sns';
import { GetQueueAttributesCommand } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { runChecks } from '../../../cli/doctor/check.ts';
import { stackChecks } from '../../../cli/doctor/stack-checks.ts';
import { startWorld } from '../../scenarios/support/world.ts';
import { templateWith } from '../stack/templates.ts';
import { clusterWith, healthyAccount } from './account.ts';

const named = (name: string) => Object.assign(new Error(name), { name });
const missing = named('ResourceNotFoundException');

const entry = ({ eks }, principalArn) => eks.on(DescribeAccessEntryCommand, { principalArn });
const fence = ({ eks }) => eks.on(DescribeClusterCommand).resolves(clusterWith('API', ['192.0.2.0/24']));

test.each([
  ['a healthy account', () => {}, undefined],
  [
    'a failed update',
    ({ stack }) => Object.assign(stack, { stackStatus: 'UPDATE_ROLLBACK_COMPLETE' }),
    /^failed .*describe-stack-events/,
  ],
  [
    'no spot role',
    ({ iam }) =>
      iam.on(GetRoleCommand, { RoleName: 'AWSServiceRoleForEC2Spot' }).rejects(named('NoSuchEntityException')),
    /^failed .*create-service-linked-role/,
  ],
  ['a fenced endpoint', fence, /^failed .*admits only/],
  [
    'a fenced endpoint, from a VPC',
    (account) => {
      fence(account);
      account.lambda
        .on(GetFunctionConfigurationCommand)
        .resolves({ VpcConfig: { SubnetIds: ['subnet-0a'], SecurityGroupIds: ['sg-0a'] } });
    },
    undefined,
  ],
  [
    'a deleted entry',
    (account) => entry(account, 'arn:tenon-simulated-relay').rejects(missing),
    /^failed relay has none.*create-access-entry.*groups tenon:read$/,
  ],
  [
    'an entry short of a group',
    (account) => entry(account, 'arn:tenon-simulated-interruption').resolves({ accessEntry: {} }),
    /^failed .*lacks tenon:report.*update-access-entry/,
  ],
  [
    'a node role with no entry',
    (account) => entry(account, 'arn:node').rejects(missing),
    /^failed .*cannot join;.*--type EC2_LINUX/,
  ],
  [
    'a node role that aws-auth may map',
    (account) => {
      entry(account, 'arn:node').rejects(missing);
      account.eks.on(DescribeClusterCommand).resolves(clusterWith('API_AND_CONFIG_MAP'));
    },
    /^warning .*aws-auth/,
  ],
  [
    'a role that tenon may not pass',
    ({ stack }) => Object.assign(stack.outputs, { NodeRoles: 'n.de' }),
    /^failed .*nodeRoles=n.de,node/,
  ],
  [
    'a disabled tick',
    ({ events }) => events.on(DescribeRuleCommand).resolves({ State: 'DISABLED' }),
    /^failed .*enable-rule --name tick/,
  ],
  [
    'a deleted rule',
    ({ events }) => events.on(DescribeRuleCommand).rejects(missing),
    /^failed SweepTickRule has been deleted/,
  ],
  [
    'alarms without a topic',
    ({ stacks }) => stacks.on(GetTemplateCommand).resolves({ TemplateBody: JSON.stringify(templateWith()) }),
    /^warning the alarms notify nobody;.*alarmEmail=/,
  ],
  [
    'a subscription that was never confirmed',
    ({ sns }) =>
      sns.on(ListSubscriptionsByTopicCommand).resolves({ Subscriptions: [{ SubscriptionArn: 'PendingConfirmation' }] }),
    /^warning the alarms notify nobody: .*no confirmed subscriber/,
  ],
  [
    'a low Lambda quota',
    ({ lambda }) => lambda.on(GetAccountSettingsCommand).resolves({ AccountLimit: { ConcurrentExecutions: 10 } }),
    /^failed .*leaves 10 /,
  ],
  [
    'dead letters',
    ({ sqs }) =>
      sqs
        .on(GetQueueAttributesCommand, { QueueUrl: 'dead' })
        .resolves({ Attributes: { ApproximateNumberOfMessages: '3' } }),
    /^failed sweep gave up on 3 messages/,
  ],
])('%s', async (_, arrange, expected) => {
  const account = healthyAccount();
  arrange(account);
  const outcomes = await runChecks(stackChecks({ ...account.stack, context: (await startWorld()).context }));
  const found = outcomes.flatMap(({ status, problems }) =>
    problems.map(({ problem, fix }) => `${status} ${problem}; ${fix}`),
  );
  expect(found).toEqual(expected ? [expect.stringMatching(expected)] : []);
});
