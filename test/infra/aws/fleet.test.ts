import {
  CreateLaunchTemplateCommand,
  DeleteLaunchTemplateCommand,
  DescribeInstanceStatusCommand,
  DescribeInstancesCommand,
  EC2Client,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import { mockClient } from 'aws-sdk-client-mock';
import { beforeEach, expect, test } from 'vitest';
import { ec2Fleet } from '../../../infra/aws/fleet.ts';

const ec2 = mockClient(EC2Client);
const fleet = ec2Fleet(new EC2Client({ region: 'us-east-1' }));
const named = (name) => Object.assign(new Error('because'), { name });
beforeEach(() => {
  ec2.reset();
});

test("instances are listed past an empty page, with the primary interface's groups", async () => {
  const instance = {
    InstanceId: 'i-1',
    State: { Name: 'running' },
    InstanceType: 'm5.large',
    InstanceLifecycle: 'spot',
    Placement: { AvailabilityZone: 'us-east-1a', PartitionNumber: 2 },
    ImageId: 'ami-1',
    SecurityGroups: [{ GroupId: 'sg-1' }, { GroupId: 'sg-pods' }],
    NetworkInterfaces: [
      { Attachment: { DeviceIndex: 1 }, Groups: [{ GroupId: 'sg-pods' }] },
      { Attachment: { DeviceIndex: 0, NetworkCardIndex: 0 }, Groups: [{ GroupId: 'sg-1' }] },
    ],
    IamInstanceProfile: { Arn: 'arn:aws:iam::111122223333:instance-profile/tenon/x/profile' },
    LaunchTime: new Date(5000),
    Tags: [{ Key: 'a', Value: '1' }],
  };
  ec2
    .on(DescribeInstancesCommand)
    .resolvesOnce({ NextToken: 'more' })
    .resolvesOnce({ Reservations: [{ Instances: [instance] }] });
  expect(await fleet.listInstances({ a: '1' })).toEqual([
    {
      id: 'i-1',
      state: 'running',
      instanceType: 'm5.large',
      zone: 'us-east-1a',
      spot: true,
      imageId: 'ami-1',
      securityGroupIds: ['sg-1'],
      partitionNumber: 2,
      instanceProfile: 'profile',
      launchedAt: 5000,
      tags: { a: '1' },
    },
  ]);
  expect(ec2.call(1).args[0].input).toEqual({
    Filters: [{ Name: 'tag:a', Values: ['1'] }],
    MaxResults: 1000,
    NextToken: 'more',
  });
});

test('troubles are failing checks and events that are still to come', async () => {
  const failed = (since) => ({ Details: [{ Status: 'failed', ImpairedSince: new Date(since) }] });
  const InstanceStatuses = [
    { InstanceId: 'i-well', InstanceStatus: { Details: [{ Status: 'initializing' }] }, AttachedEbsStatus: failed(1) },
    {
      InstanceId: 'i-done',
      Events: ['[Completed] x', '[Canceled] x'].map((Description) => ({ Code: 'system-reboot', Description })),
    },
    { InstanceId: 'i-ill', InstanceStatus: failed(9000), SystemStatus: failed(7000) },
    { InstanceId: 'i-old', Events: [{ Code: 'instance-retirement', Description: 'Degraded hardware' }] },
  ];
  ec2.on(DescribeInstanceStatusCommand).resolves({ InstanceStatuses });
  expect(await fleet.listInstanceTroubles()).toEqual([
    { instanceId: 'i-ill', impairedSince: 7000, scheduledEvents: [] },
    { instanceId: 'i-old', scheduledEvents: ['instance-retirement'] },
  ]);
});

test.each([
  ['describeInstance', DescribeInstancesCommand, 'i-1', 'InvalidInstanceID.NotFound', undefined],
  [
    'createLaunchTemplate',
    CreateLaunchTemplateCommand,
    { name: 'n', data: {}, tags: {} },
    'InvalidLaunchTemplateName.AlreadyExistsException',
    undefined,
  ],
  ['deleteLaunchTemplate', DeleteLaunchTemplateCommand, 'n', 'InvalidLaunchTemplateName.NotFoundException', undefined],
])('%s expects one error, and throws any other', async (method, Command, argument, code, result) => {
  ec2.on(Command).rejectsOnce(named(code)).rejectsOnce(named('UnauthorizedOperation'));
  expect(await fleet[method](argument)).toBe(result);
  await expect(fleet[method](argument)).rejects.toMatchObject({ name: 'ServiceError', code: 'UnauthorizedOperation' });
});

test.each(['InvalidInstanceID.NotFound', 'UnauthorizedOperation'])(
  'terminating an instance that EC2 has forgotten is no fault when it answers %s',
  async (code) => {
    ec2.on(TerminateInstancesCommand).rejects(named(code));
    ec2.on(DescribeInstancesCommand).rejects(named('InvalidInstanceID.NotFound'));
    expect(await fleet.terminateInstance('i-1')).toBe('unknown');
  },
);

test('a denial to terminate an instance that exists is thrown', async () => {
  ec2.on(TerminateInstancesCommand).rejects(named('UnauthorizedOperation'));
  ec2.on(DescribeInstancesCommand).resolves({ Reservations: [{ Instances: [{ InstanceId: 'i-1' }] }] });
  await expect(fleet.terminateInstance('i-1')).rejects.toMatchObject({ code: 'UnauthorizedOperation' });
});
