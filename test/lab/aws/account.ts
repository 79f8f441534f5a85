/** What an account has before tenon is deployed: a network tagged for discovery, and a node role. */

import {
  AttachInternetGatewayCommand,
  CreateInternetGatewayCommand,
  CreateRouteCommand,
  CreateSecurityGroupCommand,
  CreateSubnetCommand,
  CreateVpcCommand,
  DescribeRouteTablesCommand,
  type ResourceType,
} from '@aws-sdk/client-ec2';
import { CreateRoleCommand } from '@aws-sdk/client-iam';
import { trustPolicy } from '../../../infra/stack/template.ts';
import type { Clients } from './moto.ts';
import { CLUSTER_NAME, REGION } from './template.ts';

export const ZONES = ['a', 'b', 'c'].map((letter) => `${REGION}${letter}`);

export async function seedAccount({ ec2, iam }: Clients): Promise<void> {
  const discoverable = (ResourceType: ResourceType) => [
    { ResourceType, Tags: [{ Key: 'karpenter.sh/discovery', Value: CLUSTER_NAME }] },
  ];
  const VpcId = (await ec2.send(new CreateVpcCommand({ CidrBlock: '10.0.0.0/16' }))).Vpc?.VpcId;
  for (const [index, AvailabilityZone] of ZONES.entries()) {
    const CidrBlock = `10.0.${index * 64}.0/18`;
    await ec2.send(
      new CreateSubnetCommand({ VpcId, CidrBlock, AvailabilityZone, TagSpecifications: discoverable('subnet') }),
    );
  }
  const { InternetGateway: { InternetGatewayId } = {} } = await ec2.send(new CreateInternetGatewayCommand({}));
  await ec2.send(new AttachInternetGatewayCommand({ VpcId, InternetGatewayId }));
  const { RouteTables } = await ec2.send(new DescribeRouteTablesCommand({}));
  const { RouteTableId } = RouteTables?.find((table) => table.VpcId === VpcId) ?? {};
  await ec2.send(
    new CreateRouteCommand({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', GatewayId: InternetGatewayId }),
  );
  const group = { VpcId, GroupName: 'nodes', Description: 'Nodes', TagSpecifications: discoverable('security-group') };
  await ec2.send(new CreateSecurityGroupCommand(group));
  const AssumeRolePolicyDocument = JSON.stringify(trustPolicy('ec2.amazonaws.com'));
  await iam.send(new CreateRoleCommand({ RoleName: `KarpenterNodeRole-${CLUSTER_NAME}`, AssumeRolePolicyDocument }));
}
