import type { Parameters } from './parameters.ts';
import { arnOf, join, managedPolicyArn, RETAINED, type Resources, ref, trustPolicy } from './template.ts';

const NODE_POLICIES = [
  'AmazonEKSWorkerNodePolicy',
  'AmazonEKS_CNI_Policy',
  'AmazonEC2ContainerRegistryPullOnly',
  'AmazonSSMManagedInstanceCore',
];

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
