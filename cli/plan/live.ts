import { readCluster } from '../../core/providers/kube/read-cluster.ts';
import { kubeFor } from '../kubeconfig.ts';
import type { AccessOptions } from '../options.ts';
import type { Situation } from './situation.ts';

/** Only lists. It needs no tenon deployment, and calls no AWS API. */
export async function readLive(access: AccessOptions): Promise<Pick<Situation, 'cluster' | 'warnings'>> {
  const kube = kubeFor(access, 'to work without a cluster, give manifests with -f.');
  try {
    return { cluster: await readCluster(kube), warnings: [] };
  } catch (error) {
    throw new Error('cannot read the cluster', { cause: error });
  }
}
