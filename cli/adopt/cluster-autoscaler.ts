import { findClusterAutoscaler } from '../../core/controllers/ownership/cluster-autoscaler.ts';
import type { Kube } from '../../core/ports/kube.ts';
import type { Diagnostic } from '../errors.ts';

/** For the commands that put tenon to work in a cluster. */
export async function clusterAutoscalerWarnings(kube: Kube): Promise<Diagnostic[]> {
  const found = await findClusterAutoscaler(kube);
  return found ? [{ severity: 'warning', summary: found.problem, fix: `${found.fix}.` }] : [];
}
