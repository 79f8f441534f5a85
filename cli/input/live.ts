/** Reads the cluster of the user's kubeconfig. */

import type { Cluster } from '../../core/model/cluster/model.ts';
import { readCluster } from '../../core/providers/kube/read-cluster.ts';
import { kubeFor } from '../kubeconfig.ts';
import type { AccessOptions } from '../options.ts';

/** Only lists. It needs no tenon deployment, and calls no AWS API. */
export async function readLive(access: AccessOptions): Promise<Cluster> {
  const kube = kubeFor(access, 'to work without a cluster, give manifests with -f.');
  try {
    return await readCluster(kube);
  } catch (error) {
    throw new Error('cannot read the cluster', { cause: error });
  }
}
