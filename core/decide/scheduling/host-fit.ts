/** Whether a node that exists, or is on its way, can take a pod as the plan stands. */

import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { indexOf } from './cluster-index.ts';
import { testOf } from './domain-counters.ts';
import type { HostCounts } from './host-counters.ts';
import type { Host } from './hosts.ts';
import type { PodConstraints } from './pod-constraints.ts';
import { blockingTaint, meetsAny } from './requirements.ts';
import type { HostAffinity } from './topology-rules.ts';
import { fits } from './vectors.ts';
import { volumesOf } from './volumes.ts';

/** Whether the host's labels and taints suit the pod. */
export function suits({ podClass, terms, avoidsSoftTaints }: PodConstraints, { read, taints }: Host): boolean {
  return (
    meetsAny(read, terms) &&
    !blockingTaint(podClass.shape, taints, avoidsSoftTaints) &&
    podClass.volumes.every((volume) => meetsAny(read, volume.terms))
  );
}

/** A host that fails this fails it for good, since hosts only fill up. */
export function hasPlaceFor(constraints: PodConstraints, host: Host): boolean {
  return (
    fits(constraints.podClass.size, host.room) && host.hostCounts.admits(constraints.onHost) && suits(constraints, host)
  );
}

/**
 * Tests the rules whose answer changes as the plan grows: spread, pod affinity and volumes. The test is valid only
 * until the next pod is placed.
 */
export function testForNow(pod: Pod, { rules, binder }: PodConstraints, cluster: Cluster): (host: Host) => boolean {
  const tests = rules.domainRules.map((rule) => ({ counter: rule.counter, test: testOf(rule) }));
  const volumes = pod.volumeClaims.length > 0 ? volumesOf(pod, indexOf(cluster)) : [];
  return (host) =>
    tests.every(({ counter, test }) => test(counter.domainOf(host))) &&
    rules.hostAffinities.every((rule) => meetsHostAffinity(rule, host.hostCounts)) &&
    binder.admits(host, volumes);
}

export function meetsHostAffinity({ counter, mayStart }: HostAffinity, hostCounts: HostCounts): boolean {
  return hostCounts.count(counter) > 0 || mayStart();
}
