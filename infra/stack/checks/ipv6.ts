/** In an IPv6 cluster the VPC CNI needs an action that AmazonEKS_CNI_Policy lacks. Without it no node becomes ready. */

import {
  DescribeAddonCommand,
  DescribeClusterCommand,
  EKSClient,
  ListPodIdentityAssociationsCommand,
} from '@aws-sdk/client-eks';
import {
  GetPolicyCommand,
  GetPolicyVersionCommand,
  GetRolePolicyCommand,
  IAMClient,
  paginateListAttachedRolePolicies,
  paginateListRolePolicies,
} from '@aws-sdk/client-iam';
import { ASSIGN_IPV6 } from '../node-role.ts';
import { type ClientConfig, type Obstacle, unchecked, unlessMissing } from './obstacle.ts';
import { grantsOf } from './policies.ts';

export async function checkIpv6(aws: ClientConfig, clusterName: string, roles: readonly string[]): Promise<Obstacle[]> {
  try {
    const eks = new EKSClient(aws);
    const described = await unlessMissing(eks.send(new DescribeClusterCommand({ name: clusterName })));
    if (described?.cluster?.kubernetesNetworkConfig?.ipFamily !== 'ipv6') return [];
    const iam = new IAMClient(aws);
    const lacking: string[] = [];
    for (const role of roles) if ((await unlessMissing(mayAssign(iam, role))) === false) lacking.push(role);
    if (lacking.length === 0) return [];

    const hasOwnRole = await cniHasOwnRole(eks, clusterName).catch(() => undefined);
    if (hasOwnRole) return [];
    const isSure = hasOwnRole === false;
    return lacking.map((role) => ({
      problem: `the cluster is IPv6 and node role ${role} lacks ${ASSIGN_IPV6}, so its nodes would never be ready${isSure ? '' : ' unless aws-node has a role of its own'}`,
      fix: `create AmazonEKS_CNI_IPv6_Policy as EKS's guide says, then: aws iam attach-role-policy --role-name ${role} --policy-arn ARN`,
      warning: !isSure,
    }));
  } catch (error) {
    const actions =
      'eks:DescribeCluster, iam:ListRolePolicies, iam:GetRolePolicy, iam:ListAttachedRolePolicies, iam:GetPolicy and iam:GetPolicyVersion';
    return unchecked("the node roles' IPv6 policy", actions, error);
  }
}

/** Undefined where the CNI is not EKS's add-on: only its service account would tell. */
async function cniHasOwnRole(eks: EKSClient, clusterName: string): Promise<boolean | undefined> {
  const addon = (await unlessMissing(eks.send(new DescribeAddonCommand({ clusterName, addonName: 'vpc-cni' }))))?.addon;
  if (addon?.serviceAccountRoleArn) return true;
  const { associations = [] } = await eks.send(
    new ListPodIdentityAssociationsCommand({ clusterName, namespace: 'kube-system', serviceAccount: 'aws-node' }),
  );
  if (associations.length > 0) return true;
  return addon ? false : undefined;
}

async function mayAssign(client: IAMClient, RoleName: string): Promise<boolean> {
  for await (const document of policiesOf(client, RoleName)) {
    // IAM gives documents URL-encoded.
    if (document && grantsOf(decodeURIComponent(document), ASSIGN_IPV6).length > 0) return true;
  }
  return false;
}

async function* policiesOf(client: IAMClient, RoleName: string): AsyncGenerator<string | undefined> {
  for await (const { PolicyNames = [] } of paginateListRolePolicies({ client }, { RoleName })) {
    for (const PolicyName of PolicyNames)
      yield (await client.send(new GetRolePolicyCommand({ RoleName, PolicyName }))).PolicyDocument;
  }
  for await (const { AttachedPolicies = [] } of paginateListAttachedRolePolicies({ client }, { RoleName })) {
    for (const { PolicyArn } of AttachedPolicies) {
      const VersionId = (await client.send(new GetPolicyCommand({ PolicyArn }))).Policy?.DefaultVersionId;
      yield (await client.send(new GetPolicyVersionCommand({ PolicyArn, VersionId }))).PolicyVersion?.Document;
    }
  }
}
