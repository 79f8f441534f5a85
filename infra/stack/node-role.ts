import type { Parameters } from './parameters.ts';
import {
  allow,
  arnOf,
  join,
  managedPolicyArn,
  policy,
  RETAINED,
  type Resources,
  ref,
  trustPolicy,
} from './template.ts';

const NODE_POLICIES = [
  'AmazonEKSWorkerNodePolicy',
  'AmazonEKS_CNI_Policy',
  'AmazonEC2ContainerRegistryPullOnly',
  'AmazonSSMManagedInstanceCore',
];

/** All that the VPC CNI needs for IPv6 beyond AmazonEKS_CNI_Policy. AWS manages no policy that has it. */
export const ASSIGN_IPV6 = 'ec2:AssignIpv6Addresses';

/** The node roles that are named in full, and that the stack does not create. */
export function existingNodeRoles({ nodeRoles, createNodeRole }: Parameters): string[] {
  return nodeRoles.slice(createNodeRole ? 1 : 0).filter((name) => !name.includes('*'));
}

/** A role for Linux nodes, if asked for. It is retained because nodes keep running after the stack is removed. */
export function nodeRole({ createNodeRole, nodeRoles, clusterName, permissionsBoundary }: Parameters): Resources {
  if (!createNodeRole) return {};
  return {
    NodeRole: {
      Type: 'AWS::IAM::Role',
      ...RETAINED,
      Properties: {
        RoleName: nodeRoles[0],
        AssumeRolePolicyDocument: trustPolicy(join`ec2.${ref('AWS::URLSuffix')}`),
        ManagedPolicyArns: NODE_POLICIES.map(managedPolicyArn),
        Policies: [{ PolicyName: 'ipv6', PolicyDocument: policy([allow([ASSIGN_IPV6], ['*'])]) }],
        ...(permissionsBoundary && { PermissionsBoundary: permissionsBoundary }),
      },
    },
    NodeAccessEntry: {
      Type: 'AWS::EKS::AccessEntry',
      ...RETAINED,
      Properties: { ClusterName: clusterName, PrincipalArn: arnOf('NodeRole'), Type: 'EC2_LINUX' },
    },
  };
}
