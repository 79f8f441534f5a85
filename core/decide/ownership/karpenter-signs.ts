/** How to tell that Karpenter runs. A Deployment only says that somebody wants it to: its pods may have nowhere to go. */

import { selection } from '../../base/list-index.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { Cluster, KarpenterSign, Pod } from '../../model/cluster/model.ts';
import { KARPENTER_LABEL } from '../../model/cluster/reduce-karpenter.ts';

/** Karpenter renews every few seconds, and the relay rounds that time down to the minute. */
const LIVE_LEASE_MS = 2 * MINUTE_MS;

const readyControllers = selection(isReadyController);

/** Its Deployments, its leases, and its pods that are ready. */
export function signsIn({ karpenterSigns, pods }: Pick<Cluster, 'karpenterSigns' | 'pods'>): KarpenterSign[] {
  const controllers = readyControllers(pods);
  return [...karpenterSigns, ...controllers.map(({ namespace, name }) => ({ kind: 'Pod' as const, namespace, name }))];
}

export function isRunning({ kind, renewedAt = 0, readyReplicas = 0 }: KarpenterSign, now: number): boolean {
  return kind === 'Pod' || readyReplicas > 0 || renewedAt > now - LIVE_LEASE_MS;
}

/** It would run as soon as its pods had a node. */
export function isScaledUp({ replicas = 0 }: KarpenterSign): boolean {
  return replicas > 0;
}

export function describeSign({ kind, namespace, name }: KarpenterSign): string {
  return `${kind} ${namespace}/${name}`;
}

/** One that crashes at start is never ready. One that acts while it is not ready holds the lease. */
export function isReadyController({ labels, ready, finished }: Pod): boolean {
  return ready && !finished && labels[KARPENTER_LABEL.key] === KARPENTER_LABEL.value;
}
