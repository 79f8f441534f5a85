/** Which DaemonSets run on a node, and what they request. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Labels, Taint } from '../../apis/kubernetes/objects.ts';
import type { Resources } from '../../apis/kubernetes/resources.ts';
import { memo } from '../../base/memo.ts';
import type { Cluster, DaemonSet, Pod } from '../../model/cluster/model.ts';
import { blockingTaint, type LabelReader, meetsAny, readerOf, requiredTerms, type Terms } from './requirements.ts';

const requestsByList = new WeakMap<readonly Pod[], Resources>();
const termsByDaemonSet = new WeakMap<DaemonSet, Terms>();

/** The DaemonSets that would run on a node with these labels and taints. */
export function daemonSetsFor(cluster: Cluster, labels: Labels, taints: readonly Taint[]): DaemonSet[] {
  const read = readerOf(labels, labels[LABEL.hostname]);
  return cluster.daemonSets.filter((daemonSet) => runsOn(daemonSet, read, taints));
}

export function runsOn(daemonSet: DaemonSet, read: LabelReader, taints: readonly Taint[]): boolean {
  const terms = memo(termsByDaemonSet, daemonSet, () => requiredTerms(daemonSet.shape));
  // Whether a node has the devices of a DRA claim is not known. As in Karpenter, such a DaemonSet is not counted.
  return !daemonSet.shape.usesDra && !blockingTaint(daemonSet.shape, taints) && meetsAny(read, terms);
}

/** The requests of pods or DaemonSets, added up. */
export function totalRequests(owners: readonly Pick<DaemonSet, 'shape'>[]): Resources {
  const total = new Map<string, number>();
  for (const { shape } of owners) {
    for (const name in shape.requests) total.set(name, (total.get(name) ?? 0) + (shape.requests[name] ?? 0));
  }
  return Object.fromEntries(total);
}

/** For a list that is asked about again and again, such as a node's pods. */
export function unfinishedRequests(pods: readonly Pod[]): Resources {
  return memo(requestsByList, pods, () => totalRequests(pods.filter(({ finished }) => !finished)));
}
