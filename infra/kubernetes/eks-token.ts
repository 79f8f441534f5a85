import type { STSClient } from '@aws-sdk/client-sts';
import { SignatureV4 } from '@smithy/signature-v4';
import { MINUTE_MS } from '../../core/base/time.ts';

/** EKS takes a token for 15 minutes from its signing, whatever `X-Amz-Expires` says. The rest is left for clock skew. */
const TOKEN_USE_MS = 10 * MINUTE_MS;
const SIGNED_EXPIRY_SECONDS = 60;

interface EksToken {
  readonly token: string;
  readonly validUntil: number;
}

/** A presigned GetCallerIdentity URL, which the cluster calls to learn who we are. Signing it makes no request. */
export async function signEksToken(sts: STSClient, clusterName: string, now: number): Promise<EksToken> {
  const region = await sts.config.region();
  const credentials = await sts.config.credentials();
  // The cluster accepts only AWS's own hosts, so an endpoint that was configured for the SDK must not be used here.
  const { url } = sts.config.endpointProvider({ Region: region });
  const signer = new SignatureV4({ service: 'sts', region, credentials, sha256: sts.config.sha256 });
  const { query = {} } = await signer.presign(
    {
      method: 'GET',
      protocol: url.protocol,
      hostname: url.hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: url.hostname, 'x-k8s-aws-id': clusterName },
    },
    { expiresIn: SIGNED_EXPIRY_SECONDS, signingDate: new Date(now) },
  );
  const parameters = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  const credentialsEnd = credentials.expiration?.getTime() ?? Number.POSITIVE_INFINITY;
  return {
    token: `k8s-aws-v1.${Buffer.from(`${url.origin}/?${parameters.join('&')}`).toString('base64url')}`,
    validUntil: Math.min(now + TOKEN_USE_MS, credentialsEnd - MINUTE_MS),
  };
}
