import { CreateSecurityGroupCommand, CreateTagsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { CreateRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { describe, expect, test } from 'vitest';
import { cleanUpLaunchResources } from '../../core/controllers/sweep/clean-up.ts';
import { prepareLaunch } from '../../core/decide/launch/prepare.ts';
import { readFleetReply } from '../../core/decide/launch/reply.ts';
import { ensureTemplates } from '../../core/providers/templates/templates.ts';
import { awsAccount } from '../../infra/aws/account.ts';
import { ec2Fleet } from '../../infra/aws/fleet.ts';
import { scriptedAccount } from '../core/decide/launch/account.ts';
import { classObject, order } from '../core/decide/launch/fixtures.ts';
import { fleetContract } from './fleet.ts';
import { MOTO, motoOptions, uniqueName } from './moto.ts';

async function connect() {
  const [ec2, ssm, iam, eks] = [EC2Client, SSMClient, IAMClient, EKSClient].map((Client) => new Client(motoOptions));
  const account = awsAccount({ ec2, ssm, iam, eks });
  const subnet = (await account.findSubnets({})).find(({ zone }) => zone === 'us-east-1a');
  const image = (await account.findImages({ owners: ['amazon'] })).find(
    ({ architecture }) => architecture === 'x86_64',
  );
  return { ec2, ssm, iam, eks, account, fleet: ec2Fleet(ec2), subnet, imageId: image.id, settle: async () => {} };
}

describe.skipIf(!MOTO)('EC2 on moto', { timeout: 60_000 }, () => {
  fleetContract(connect, { moto: true });

  test('a class is resolved, launched from and cleaned up', async () => {
    const { ec2, ssm, iam, eks, account, fleet, subnet, imageId } = await connect();
    const name = uniqueName();
    const { Role } = await iam.send(new CreateRoleCommand({ RoleName: name, AssumeRolePolicyDocument: '{}' }));
    await eks.send(new CreateClusterCommand({ name, version: '1.34', roleArn: Role.Arn, resourcesVpcConfig: {} }));
    await ec2.send(new CreateTagsCommand({ Resources: [subnet.id], Tags: [{ Key: name, Value: 'any' }] }));
    const { GroupId } = await ec2.send(new CreateSecurityGroupCommand({ GroupName: name, Description: name }));
    const Name = `/${name}/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id`;
    await ssm.send(new PutParameterCommand({ Name, Value: imageId, Type: 'String' }));

    const spec = {
      role: name,
      subnetSelectorTerms: [{ tags: { [name]: '*' } }, { id: 'subnet-0' }],
      securityGroupSelectorTerms: [{ name }],
    };
    const world = scriptedAccount([classObject(spec)], {
      CLUSTER_NAME: name,
      DEPLOYMENT_ID: name,
      SSM_PREFIX: `/${name}`,
    });
    const context = Object.assign(world.context, { account, fleet });
    await world.refresh();
    expect(world.ready()).toMatchObject({ status: 'True' });
    expect(world.object().status).toMatchObject({
      subnets: [{ id: subnet.id }],
      securityGroups: [{ id: GroupId }],
      amis: [{ id: imageId }],
    });
    const ours = { 'tenon.sh/deployment': name };
    expect(await fleet.listInstances(ours)).toEqual([]);

    const resolved = await world.stored();
    const { request, templates, capacityType } = prepareLaunch(order({ resolved, settings: context.settings }));
    await ensureTemplates(context, templates);
    const { instance } = readFleetReply(await fleet.createFleet(request), request, capacityType, 0);
    expect(instance).toMatchObject({ instanceType: 'm5.large', zone: subnet.zone, subnetId: subnet.id, imageId });

    await fleet.terminateInstance(instance.id);
    await context.kube.delete({ kind: 'EC2NodeClass', name: 'default' });
    await world.refresh();
    await world.refresh();
    const { instanceProfile } = resolved.resolution;
    expect(await account.getInstanceProfile(instanceProfile)).toMatchObject({ role: name });
    const later = { ...context, clock: { now: () => Date.now() + 7_200_000 } };
    await cleanUpLaunchResources(later, { templatesInUse: new Set(), profilesInUse: new Set() });
    expect([await fleet.listLaunchTemplates(ours), await account.getInstanceProfile(instanceProfile)]).toEqual([
      [],
      undefined,
    ]);
    expect(world.log.warn.mock.calls).toEqual([]);
  });
});
