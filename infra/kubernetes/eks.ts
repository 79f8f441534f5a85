import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { STSClient, type STSClientConfig } from '@aws-sdk/client-sts';
import type { Kube } from '../../core/ports/kube.ts';
import { ServiceError } from '../../core/ports/runtime.ts';
import { signEksToken } from './eks-token.ts';
import { httpKube } from './http-kube.ts';

export interface EksOptions {
  readonly clusterName: string;
  readonly region: string;
  /** Unless both this and `caBundle` are given, the first request calls DescribeCluster for what is missing. */
  readonly endpoint?: string;
  /** PEM, in base64. */
  readonly caBundle?: string;
  /** By default, the SDK's own chain. */
  readonly credentials?: STSClientConfig['credentials'];
  /** The client for DescribeCluster. */
  readonly eks?: EKSClient;
}

interface Address {
  readonly endpoint: string;
  readonly caBundle: string;
}

/** An EKS cluster's API, reached as the caller's IAM identity. */
export function eksKube(options: EksOptions): Kube {
  const sts = new STSClient({ region: options.region, credentials: options.credentials });
  let address: Address | undefined;
  return httpKube(async () => {
    address ??= await findAddress(options);
    const { token, validUntil } = await signEksToken(sts, options.clusterName, Date.now());
    const ca = Buffer.from(address.caBundle, 'base64');
    return { server: address.endpoint, options: { ca, headers: { authorization: `Bearer ${token}` } }, validUntil };
  });
}

async function findAddress(options: EksOptions): Promise<Address> {
  if (options.endpoint && options.caBundle) return { endpoint: options.endpoint, caBundle: options.caBundle };
  const { clusterName, region, credentials, eks = new EKSClient({ region, credentials }) } = options;
  const { cluster } = await eks.send(new DescribeClusterCommand({ name: clusterName })).catch((error: Error) => {
    throw new ServiceError(error.name, `describing cluster ${clusterName}: ${error.message}`, { cause: error });
  });
  const { endpoint = cluster?.endpoint, caBundle = cluster?.certificateAuthority?.data } = options;
  if (endpoint && caBundle) return { endpoint, caBundle };
  throw new ServiceError(
    'ClusterNotReady',
    `cluster ${clusterName} has no endpoint yet; its status is ${cluster?.status}`,
  );
}
