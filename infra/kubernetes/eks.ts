import type { EKSClient } from '@aws-sdk/client-eks';
import { STSClient, type STSClientConfig } from '@aws-sdk/client-sts';
import type { Kube } from '../../core/ports/kube.ts';
import { describeCluster } from '../aws/eks-cluster.ts';
import { signEksToken } from './eks-token.ts';
import { httpKube } from './http-kube.ts';

interface EksOptions {
  readonly clusterName: string;
  readonly region: string;
  /** Unless both this and `caBundle` are given, the first request calls DescribeCluster for what is missing. */
  readonly endpoint?: string;
  /** PEM, in base64. */
  readonly caBundle?: string;
  /** By default, the SDK's own chain. */
  readonly credentials?: STSClientConfig['credentials'];
  /** The client for DescribeCluster. */
  readonly eks: EKSClient;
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

async function findAddress({ endpoint, caBundle, eks, clusterName }: EksOptions): Promise<Address> {
  if (endpoint && caBundle) return { endpoint, caBundle };
  const cluster = await describeCluster(eks, clusterName);
  return { endpoint: endpoint ?? cluster.endpoint, caBundle: caBundle ?? cluster.certificateAuthority };
}
