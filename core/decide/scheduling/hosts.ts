/**
 * Hosts: the nodes that exist or are in flight (claimed, but not yet initialized), with the room that each has left.
 */

import { LABEL, TAINT } from '../../apis/kubernetes/names.ts';
import type { Labels, Taint } from '../../apis/kubernetes/objects.ts';
import { addResources, maxResources, type Resources, subtractResources } from '../../apis/kubernetes/resources.ts';
import { groupBy } from '../../base/collections.ts';
import { DependentCache, memo } from '../../base/memo.ts';
import type { Cluster, DaemonSet, Node, Pod } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import type { InFlightNode, PlanInput } from '../../model/plan.ts';
import { indexOf } from './cluster-index.ts';
import { runsOn, totalRequests } from './daemons.ts';
import { HostCounts } from './host-counters.ts';
import { type LabelReader, readerOf } from './requirements.ts';
import { scalarSizeOf, toVector, type Vector } from './vectors.ts';

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** What a node is like before the plan gives it any pod. */
interface HostBaseline {
  readonly read: LabelReader;
  readonly taints: readonly Taint[];
  readonly pods: readonly Pod[];
  /** DaemonSets that have no pod on it yet. */
  readonly awaited: readonly DaemonSet[];
  readonly allocatable: Resources;
  readonly zone: string | undefined;
  readonly free: Resources;
  readonly hostname: string;
}

export interface Host extends Omit<HostBaseline, 'free' | 'hostname'> {
  /** Its Node's name or, for a node in flight, its claim's. */
  readonly name: string;
  /** Its place among the plan's hosts. */
  readonly position: number;
  readonly nodeName: string | undefined;
  readonly inFlight: InFlightNode | undefined;
  /** It may take any pod. Otherwise it takes at most those that an earlier plan gave it. */
  readonly open: boolean;
  readonly room: Vector;
  /** `room` as one figure, for sorting. */
  scalarRoom: number;
  readonly hostCounts: HostCounts;
}

export interface Hosts {
  readonly hosts: readonly Host[];
  readonly hostOf: (nodeName: string | undefined) => Host | undefined;
}

export const NO_HOSTS: Hosts = { hosts: [], hostOf: () => undefined };

/** What every plan for one cluster starts from. */
interface ClusterBaselines {
  /** In the order of the nodes. */
  readonly entries: readonly { readonly node: Node; readonly baseline: HostBaseline }[];
  readonly positionByName: ReadonlyMap<string | undefined, number>;
  readonly repeatedHostnames: readonly string[];
}

/** Disruption plans many times over clusters that differ little, so most nodes are the same each time. */
const baselines = new DependentCache<Node, HostBaseline>();
const baselinesByCluster = new WeakMap<Cluster, ClusterBaselines>();

export function hostsOf(input: PlanInput, resources: readonly string[]): Hosts {
  const { cluster, inFlight, leaving, stillDraining, closed } = input;
  const { entries, positionByName, repeatedHostnames } = baselinesIn(cluster);
  const moving = groupBy(input.pods, (pod) => pod.nodeName ?? pod.nominatedNodeName);
  const coming = inFlight
    .filter((claim) => !isAmong(leaving, claim))
    .map((claim) => {
      const { claimName, nodeName } = claim;
      const pods = nodeName ? stayingOn(nodeName, cluster, moving) : [];
      return { claim, baseline: baselineOf(cluster, nodeName ?? claimName, claim, pods) };
    });
  // An address is reused, so two nodes may have one hostname label. To kube-scheduler they are then one domain.
  const mayRepeat = [...repeatedHostnames, ...coming.map(({ baseline }) => baseline.hostname)];
  const sharedCounts = new Map(mayRepeat.map((hostname) => [hostname, new HostCounts()]));
  const hosts: Host[] = [];
  const addHost = (name: string, baseline: HostBaseline, claim?: InFlightNode): Host => {
    const { read, taints, pods, awaited, allocatable, zone, free, hostname } = baseline;
    const room = toVector(free, resources);
    const host = {
      name,
      position: hosts.length,
      nodeName: claim ? claim.nodeName : name,
      inFlight: claim,
      open: claim ? claim.launched && !isAmong(closed, claim) : !closed?.has(name) && !stillDraining?.has(name),
      read,
      taints,
      pods,
      awaited,
      allocatable,
      zone,
      room,
      scalarRoom: scalarSizeOf(room),
      hostCounts: sharedCounts.get(hostname) ?? new HostCounts(),
    };
    hosts.push(host);
    return host;
  };

  const represented = new Set(inFlight.map(({ nodeName }) => nodeName));
  const existing = entries.map(({ node, baseline }) => {
    const { name, deletedAt } = node;
    const isDraining = leaving.has(name);
    const isThere = stillDraining?.has(name) || (deletedAt === undefined && !isDraining);
    if (!isThere || represented.has(name)) return undefined;
    const isAsUsual = !isDraining && !moving.has(name);
    return addHost(
      name,
      isAsUsual ? baseline : baselineOfNode(cluster, node, stayingOn(name, cluster, moving), isDraining),
    );
  });
  const claimed = new Map(
    coming.map(({ claim, baseline }) => [claim.nodeName, addHost(claim.claimName, baseline, claim)]),
  );
  return {
    hosts,
    hostOf: (nodeName) => existing[positionByName.get(nodeName) ?? entries.length] ?? claimed.get(nodeName),
  };
}

function baselinesIn(cluster: Cluster): ClusterBaselines {
  return memo(baselinesByCluster, cluster, () => {
    const { podsByNode } = indexOf(cluster);
    const positionByName = new Map<string | undefined, number>();
    const hostnames = new Set<string>();
    const repeatedHostnames: string[] = [];
    const entries = cluster.nodes.map((node, position) => {
      const pods = podsByNode.get(node.name);
      const baseline = baselines.get(node, [pods, cluster.daemonSets], () => baselineOfNode(cluster, node, pods));
      positionByName.set(node.name, position);
      if (hostnames.has(baseline.hostname)) repeatedHostnames.push(baseline.hostname);
      hostnames.add(baseline.hostname);
      return { node, baseline };
    });
    return { entries, positionByName, repeatedHostnames };
  });
}

/** Whether the names include the node's claim or its Node. */
export function isAmong(names: ReadonlySet<string> | undefined, { claimName, nodeName }: InFlightNode): boolean {
  return names !== undefined && (names.has(claimName) || names.has(nodeName ?? claimName));
}

function stayingOn(nodeName: string, cluster: Cluster, moving: ReadonlyMap<string | undefined, Pod[]>): readonly Pod[] {
  const pods = indexOf(cluster).podsByNode.get(nodeName);
  const gone = new Set(moving.get(nodeName)?.map(podId));
  return gone.size === 0 ? pods : pods.filter((pod) => !gone.has(podId(pod)));
}

/** All but those that tenon puts on a node to guide pods, and lifts by itself. */
export function lastingTaints(node: Node | undefined): Taint[] {
  return (node?.taints ?? []).filter(({ key }) => key !== TAINT.steering.key && key !== TAINT.surplus.key);
}

function baselineOfNode(cluster: Cluster, node: Node, pods: readonly Pod[], isDraining = false): HostBaseline {
  const { name, labels, allocatable, cordoned } = node;
  const taints = [...lastingTaints(node), ...(cordoned ? [CORDON] : []), ...(isDraining ? [TAINT.disrupted] : [])];
  return baselineOf(cluster, name, { labels, taints, allocatable }, pods);
}

function baselineOf(
  cluster: Cluster,
  name: string,
  { labels, taints, allocatable }: { labels: Labels; taints: readonly Taint[]; allocatable: Resources },
  pods: readonly Pod[],
): HostBaseline {
  const read = readerOf(labels, name);
  const due = cluster.daemonSets.filter((daemonSet) => runsOn(daemonSet, read, taints));
  const running = pods.filter(({ owner }) => owner?.kind === 'DaemonSet');
  const awaited = due.filter(
    ({ namespace, name }) => !running.some((pod) => pod.namespace === namespace && pod.owner?.name === name),
  );
  const daemons = maxResources(totalRequests(due), totalRequests(running));
  const others = totalRequests(pods.filter(({ owner }) => owner?.kind !== 'DaemonSet'));
  const free = subtractResources(allocatable, addResources(daemons, others));
  return {
    read,
    taints,
    pods,
    awaited,
    allocatable,
    zone: read(LABEL.zone),
    free,
    hostname: read(LABEL.hostname) ?? name,
  };
}
