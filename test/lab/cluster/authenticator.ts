/** Stands in for EKS's authenticator: it maps a function's token to the user and groups of its access entry. */

import type { DeployedFunction } from '../aws/deployment.ts';
import type { Responder } from '../supervisor.ts';

const PREFIX = 'k8s-aws-v1.';

/** It reads the presigned URL in the token, and never fetches it. So the signature itself is not verified. */
export function authenticator(functions: readonly DeployedFunction[]): Responder {
  return (_request, body, response) => {
    const review = JSON.parse(body.toString());
    const accessKeyId = signerOf(review.spec.token);
    const user = functions.find((candidate) => candidate.accessKeyId === accessKeyId)?.kubernetesUser;
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ ...review, status: { authenticated: user !== undefined, user } }));
  };
}

function signerOf(token: string): string | undefined {
  if (!token.startsWith(PREFIX)) return undefined;
  const query = new URL(Buffer.from(token.slice(PREFIX.length), 'base64url').toString()).searchParams;
  const signsCluster = query.get('X-Amz-SignedHeaders')?.split(';').includes('x-k8s-aws-id');
  return query.get('Action') === 'GetCallerIdentity' && signsCluster
    ? query.get('X-Amz-Credential')?.split('/')[0]
    : undefined;
}
