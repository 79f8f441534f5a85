import { DescribeClusterCommand, type EKSClient } from '@aws-sdk/client-eks';
import { ServiceError } from '../../core/base/errors.ts';
import type { ClusterRecord } from '../../core/ports/account.ts';
import { within } from './deadline.ts';

const TIME_LIMIT_MS = 10_000;

export async function describeCluster(eks: EKSClient, name: string): Promise<ClusterRecord> {
  const { cluster = {} } = await within(TIME_LIMIT_MS, (options) =>
    eks.send(new DescribeClusterCommand({ name }), options),
  );
  const { endpoint, version, kubernetesNetworkConfig: network } = cluster;
  const certificateAuthority = cluster.certificateAuthority?.data;
  if (!endpoint || !certificateAuthority || !version) {
    throw new ServiceError('ClusterNotReady', `cluster ${name} is ${cluster.status}, and has no endpoint yet`);
  }
  return { endpoint, certificateAuthority, version, serviceCidr: network?.serviceIpv4Cidr || network?.serviceIpv6Cidr };
}
