/** The nodes that exist or are on their way, with the room that each has left. */

import type { Cluster, DaemonSet, Node, Pod } from '../cluster/model.ts';
import { podId } from '../cluster/pods.ts';
import { LABEL, TAINT } from '../kubernetes/names.ts';
import type { Labels, Taint } from '../kubernetes/objects.ts';
import { addResources, maxResources, type Resources, subtractResources } from '../kubernetes/resources.ts';
import { isSameTaint } from '../kubernetes/taints.ts';
import { memo } from '../memo.ts';
import { groupBy } from '../order.ts';
import { indexOf } from './cluster-index.ts';
import { runsOn, totalRequests } from './daemons.ts';
import type { InFlightNode, PlanInput } from './model.ts';
import { Neighbours } from './neighbours.ts';
import { type LabelReader, readerOf } from './requirements.ts';
import { bulkOf, toVector, type Vector } from './vectors.ts';
import { type PodVolume, volumesOf } from './volumes.ts';

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

interface Survey {
  readonly read: LabelReader;
  readonly taints: readonly Taint[];
  readonly pods: readonly Pod[];
  /** DaemonSets that have no pod on it yet. */
  readonly awaited: readonly DaemonSet[];
  readonly free: Resources;
}

export interface Host extends Omit<Survey, 'free'> {
  /** Its Node's name or, for a node in flight, its claim's. */
  readonly name: string;
  readonly nodeName: string | undefined;
  readonly inFlight: InFlightNode | undefined;
  /** It may take pods other than those that it remembers. */
  readonly open: boolean;
  readonly room: Vector;
  /** Of its room. */
  bulk: number;
  readonly neighbours: Neighbours;
  /** The volumes in use on it, once a pod has asked. */
  attached?: Map<string, PodVolume>;
}

const surveys = new WeakMap<Cluster, Map<Node, Survey>>();

export function hostsOf(input: PlanInput, resources: readonly string[]): Host[] {
  const { cluster, inFlight, leaving, closed } = input;
  const { podsByNode } = indexOf(cluster);
  const moving = groupBy(input.pods, (pod) => pod.nodeName ?? pod.nominatedNodeName);
  const staying = (nodeName: string) => {
    const gone = new Set(moving.get(nodeName)?.map(podId));
    return (podsByNode.get(nodeName) ?? []).filter((pod) => gone.size === 0 || !gone.has(podId(pod)));
  };
  // An address is reused, so two nodes may have one hostname label. To kube-scheduler they are then one domain.
  const byHostname = new Map<string, Neighbours>();
  const host = (name: string, { read, taints, pods, awaited, free }: Survey, claim?: InFlightNode): Host => {
    const nodeName = claim ? claim.nodeName : name;
    const open = (claim?.launched ?? true) && !closed?.has(name) && !(nodeName && closed?.has(nodeName));
    const room = toVector(free, resources);
    return {
      name,
      nodeName,
      inFlight: claim,
      open,
      read,
      taints,
      pods,
      awaited,
      room,
      bulk: bulkOf(room),
      neighbours: memo(byHostname, read(LABEL.hostname) ?? name, () => new Neighbours()),
    };
  };

  const known = memo(surveys, cluster, () => new Map<Node, Survey>());
  const represented = new Set(inFlight.map(({ nodeName }) => nodeName));
  const existing = cluster.nodes
    .filter(({ name, deletedAt }) => deletedAt === undefined && !leaving.has(name) && !represented.has(name))
    .map((node) => {
      const look = () => survey(cluster, node.name, { ...node, taints: taintsOf(node) }, staying(node.name));
      return host(node.name, moving.has(node.name) ? look() : memo(known, node, look));
    });
  const coming = inFlight
    .filter(({ claimName, nodeName }) => !leaving.has(claimName) && !(nodeName && leaving.has(nodeName)))
    .map((claim) => {
      const name = claim.nodeName ?? claim.claimName;
      return host(claim.claimName, survey(cluster, name, claim, claim.nodeName ? staying(name) : []), claim);
    });
  return [...existing, ...coming];
}

function taintsOf({ taints, cordoned }: Node): Taint[] {
  return [...taints.filter((taint) => !isSameTaint(taint, TAINT.reserved)), ...(cordoned ? [CORDON] : [])];
}

function survey(
  cluster: Cluster,
  name: string,
  { labels, taints, allocatable }: { labels: Labels; taints: readonly Taint[]; allocatable: Resources },
  pods: readonly Pod[],
): Survey {
  const read = readerOf(labels, name);
  const due = cluster.daemonSets.filter((daemonSet) => runsOn(daemonSet, read, taints));
  const running = pods.filter(({ owner }) => owner?.kind === 'DaemonSet');
  const awaited = due.filter(
    ({ namespace, name }) => !running.some((pod) => pod.namespace === namespace && pod.owner?.name === name),
  );
  const daemons = maxResources(totalRequests(due), totalRequests(running));
  const others = totalRequests(pods.filter(({ owner }) => owner?.kind !== 'DaemonSet'));
  return { read, taints, pods, awaited, free: subtractResources(allocatable, addResources(daemons, others)) };
}

/** Whether the pod's volumes keep the node within the attach limits of its CSINode. */
export function canAttach(host: Host, pod: Pod, cluster: Cluster): boolean {
  if (pod.volumeClaims.length === 0) return true;
  const index = indexOf(cluster);
  const reported = host.nodeName === undefined ? undefined : index.attachLimits.get(host.nodeName);
  const attached = attachedTo(host, cluster);
  const added = volumesOf(pod, index).filter(({ claim }) => !attached.has(claim));
  const all = [...attached.values(), ...added];
  return added.every(({ driver = '' }) => {
    const countIn = (volumes: readonly PodVolume[]) => volumes.filter((volume) => volume.driver === driver).length;
    // A node in flight reports no limit yet, and is held to the same one as a new node.
    const expected = host.inFlight && Math.max(index.lowestAttachLimits.get(driver) ?? Infinity, countIn(added));
    return countIn(all) <= (reported?.[driver] ?? expected ?? Infinity);
  });
}

export function attach(host: Host, pod: Pod, cluster: Cluster): void {
  if (pod.volumeClaims.length === 0) return;
  for (const volume of volumesOf(pod, indexOf(cluster))) attachedTo(host, cluster).set(volume.claim, volume);
}

function attachedTo(host: Host, cluster: Cluster): Map<string, PodVolume> {
  host.attached ??= new Map(host.pods.flatMap((pod) => volumesOf(pod, indexOf(cluster))).map((it) => [it.claim, it]));
  return host.attached;
}
