/** Whether a node that exists, or is on its way, can take a pod as the plan stands. */

import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { indexOf } from './cluster-index.ts';
import type { Demand } from './demands.ts';
import { testOf } from './domains.ts';
import type { Host } from './hosts.ts';
import type { Neighbours } from './neighbours.ts';
import { blockingTaint, meetsAny } from './requirements.ts';
import type { HostAffinity } from './topology-rules.ts';
import { fits } from './vectors.ts';
import { volumesOf } from './volumes.ts';

/** Whether the host's labels and taints suit the pod. */
export function suits({ podClass, terms, choosy }: Demand, { read, taints }: Host): boolean {
  return (
    meetsAny(read, terms) &&
    !blockingTaint(podClass.shape, taints, choosy) &&
    podClass.volumes.every((volume) => meetsAny(read, volume.terms))
  );
}

/** A host that fails this fails it for good, since hosts only fill up. */
export function hasPlaceFor(demand: Demand, host: Host): boolean {
  return fits(demand.podClass.size, host.room) && host.neighbours.admits(demand.onHost) && suits(demand, host);
}

/** The rules that a host may fail now and pass later, or for another pod. The test holds until a pod is placed. */
export function testForNow(pod: Pod, { rules, binder }: Demand, cluster: Cluster): (host: Host) => boolean {
  const tests = rules.domainRules.map((rule) => ({ tally: rule.tally, test: testOf(rule) }));
  const volumes = pod.volumeClaims.length > 0 ? volumesOf(pod, indexOf(cluster)) : [];
  return (host) =>
    tests.every(({ tally, test }) => test(tally.domainOf(host))) &&
    rules.hostAffinities.every((rule) => meetsHostAffinity(rule, host.neighbours)) &&
    binder.admits(host, volumes);
}

export function meetsHostAffinity({ tally, mayStart }: HostAffinity, neighbours: Neighbours): boolean {
  return neighbours.count(tally) > 0 || mayStart();
}
