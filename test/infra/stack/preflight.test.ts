import { DescribeClusterCommand, EKSClient, ResourceNotFoundException } from '@aws-sdk/client-eks';
import { GetRoleCommand, IAMClient, NoSuchEntityException } from '@aws-sdk/client-iam';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, test } from 'vitest';
import { readParameters } from '../../../infra/stack/parameters.ts';
import { findObstacles } from '../../../infra/stack/preflight.ts';

const open = {
  vpcId: 'vpc-1',
  clusterSecurityGroupId: 'sg-1',
  endpointPublicAccess: true,
  publicAccessCidrs: ['0.0.0.0/0'],
};
const ready = { version: '1.34', accessConfig: { authenticationMode: 'API' }, resourcesVpcConfig: open };
const privateOnly = { resourcesVpcConfig: { ...open, endpointPublicAccess: false, endpointPrivateAccess: true } };
const absent = { message: 'not found', $metadata: {} };

async function check({ cluster = {}, missingRole = '', pairs = [], iamError = undefined }) {
  const clients = { eks: new EKSClient(), iam: new IAMClient() };
  mockClient(clients.eks)
    .on(DescribeClusterCommand)
    .callsFake(() =>
      cluster ? { cluster: { ...ready, ...cluster } } : Promise.reject(new ResourceNotFoundException(absent)),
    );
  mockClient(clients.iam)
    .on(GetRoleCommand)
    .callsFake(({ RoleName }) =>
      RoleName === missingRole ? Promise.reject(iamError ?? new NoSuchEntityException(absent)) : { Role: {} },
    );
  return findObstacles(clients, readParameters(['clusterName=prod', ...pairs]));
}

test.each([
  ['a ready account', {}, []],
  ['no such cluster', { cluster: null }, ['list-clusters']],
  ['an old cluster', { cluster: { version: '1.29' } }, ['1.30 or later']],
  ['no access entries', { cluster: { accessConfig: { authenticationMode: 'CONFIG_MAP' } } }, ['API_AND_CONFIG_MAP']],
  [
    'fixed addresses',
    { cluster: { resourcesVpcConfig: { ...open, publicAccessCidrs: ['192.0.2.0/24'] } } },
    ['endpointPrivateAccess=true'],
  ],
  ['a private endpoint', { cluster: privateOnly }, ['securityGroupIds=sg-1']],
  [
    'a private endpoint with VPC settings',
    { cluster: privateOnly, pairs: ['subnetIds=subnet-1', 'securityGroupIds=sg-1'] },
    [],
  ],
  ['no spot role', { missingRole: 'AWSServiceRoleForEC2Spot' }, ['create-service-linked-role']],
  ['no node role', { missingRole: 'KarpenterNodeRole-prod' }, ['createNodeRole=true']],
  ['a node role still to be created', { missingRole: 'KarpenterNodeRole-prod', pairs: ['createNodeRole=true'] }, []],
])('%s', async (_, given, fixes) => {
  expect((await check(given)).map(({ fix }) => fix)).toEqual(fixes.map((text) => expect.stringContaining(text)));
});

test('a refusal is not taken for a missing role', async () => {
  await expect(check({ missingRole: 'AWSServiceRoleForEC2Spot', iamError: new Error('AccessDenied') })).rejects.toThrow(
    'AccessDenied',
  );
});
