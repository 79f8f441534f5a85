import { readCluster } from '../../core/cluster/read-live.ts';
import { KubeconfigError, kubeFromConfig } from '../../infra/kubernetes/kubeconfig.ts';
import { RefusedInput } from '../errors.ts';
import type { AccessOptions } from '../options.ts';
import type { Situation } from './situation.ts';

/** Only lists. It needs no tenon deployment, and calls no AWS API. */
export async function readLive({
  context,
  profile,
  region,
}: AccessOptions): Promise<Pick<Situation, 'cluster' | 'warnings'>> {
  // For the kubeconfig's credential program, which on EKS is `aws eks get-token`.
  if (profile) process.env.AWS_PROFILE = profile;
  if (region) process.env.AWS_REGION = region;
  try {
    return { cluster: await readCluster(kubeFromConfig({ context })), warnings: [] };
  } catch (error) {
    if (error instanceof KubeconfigError)
      throw new RefusedInput(error.message, 'to plan without a cluster, give manifests with -f.');
    throw new Error('cannot read the cluster', { cause: error });
  }
}
