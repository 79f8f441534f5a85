/** Whether a node did the good that it was launched for and, if not, why. */

import { ANNOTATION, LABEL, TAINT } from '../../apis/kubernetes/names.ts';
import type { Taint } from '../../apis/kubernetes/objects.ts';
import {
  addResources,
  formatResources,
  maxResources,
  type Resources,
  subtractResources,
  withoutZeros,
} from '../../apis/kubernetes/resources.ts';
import { formatTaint, hasTaint, isEphemeralTaint, isSoft } from '../../apis/kubernetes/taints.ts';
import { firstOfEach, groupBy } from '../../base/collections.ts';
import { canonicalJson } from '../../base/digest.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { Claim } from '../../model/claim.ts';
import { podsOfShape } from '../../model/cluster/lookups.ts';
import type { Cluster, Node, Pod } from '../../model/cluster/model.ts';
import { belongsToNode, isMovable, podId } from '../../model/cluster/pods.ts';
import type { Facts } from '../../model/facts.ts';
import { type FailedLaunch, failedLaunchOf, podKeyOf, podKeysOf, type Verdict } from '../../model/failed-launch.ts';
import type { Plan, PlanInput } from '../../model/plan.ts';
import { indexOf } from '../scheduling/cluster-index.ts';
import { daemonSetsFor, totalRequests } from '../scheduling/daemons.ts';
import { blockingTaint, meetsAny, NODE_NAME, readerOf, requiredTerms } from '../scheduling/requirements.ts';
import type { ClusterView } from './cluster-view.ts';
import { isStarting } from './in-flight.ts';
import { awaitsOtherPods } from './other-pods.ts';

/** A node that has been open for longer is no longer judged as a launch. */
const JUDGED_WITHIN_MS = 30 * MINUTE_MS;
/** How many of a pool's newest nodes must each have got such a pod for it to count as their agent. */
const AGENT_NODES = 2;

/** These controllers make no pod for a node, unless the pod itself names it. */
const WORKLOAD_KINDS: readonly string[] = ['ReplicaSet', 'StatefulSet', 'Job'];

/** It runs a pod that it was planned for, or any other that is no agent of the node. */
export function hasServed(claim: Claim, node: Node, cluster: Cluster): boolean {
  if (claim.planned.length === 0)
    return claim.initializedAt !== undefined && undeclaredTaints(claim, node).length === 0;
  const keys = podKeysOf(claim);
  const isUnfit = undeclaredTaints(claim, node).length > 0;
  return podsBoundTo(node, cluster).some(
    (pod) => isMovable(pod) && (keys.includes(podKeyOf(pod)) || !(isUnfit || isAgent(pod, node, cluster))),
  );
}

/** It has a taint that no pool declares, and has yet to show that its pods can run on it all the same. */
export function isInDoubt(claim: Claim, node: Node, cluster: Cluster): boolean {
  return undeclaredTaints(claim, node).length > 0 && !hasServed(claim, node, cluster);
}

/** An operator may make a pod for each node, as a DaemonSet does. It shows by coming to every new node of the pool. */
function isAgent(pod: Pod, node: Node, cluster: Cluster): boolean {
  if (pod.createdAt < node.createdAt) return false;
  const isPinned = requiredTerms(pod.shape)
    .flat()
    .some(({ key, operator }) => operator === 'In' && (key === LABEL.hostname || key === NODE_NAME));
  if (isPinned) return true;
  if (WORKLOAD_KINDS.includes(pod.owner?.kind ?? '')) return false;
  const requests = canonicalJson(pod.shape.requests);
  const isAlike = (other: Pod, host: Node): boolean =>
    other.namespace === pod.namespace &&
    other.createdAt >= host.createdAt &&
    canonicalJson(other.shape.requests) === requests;
  const peers = cluster.nodes.filter(
    ({ labels, deletedAt }) =>
      labels[LABEL.nodePool] === node.labels[LABEL.nodePool] &&
      labels[LABEL.initialized] === 'true' &&
      deletedAt === undefined,
  );
  const hosts = [...new Set([node, ...peers])].sort((a, b) => b.createdAt - a.createdAt).slice(0, AGENT_NODES);
  return (
    hosts.length === AGENT_NODES &&
    hosts.every((host) => podsBoundTo(host, cluster).some((other) => isAlike(other, host)))
  );
}

/**
 * The launches that have failed their pods and are not yet on record. One has failed once kube-scheduler has had its
 * time with the node, or as soon as the plan, which is for all the pods of `input`, has to look elsewhere for them.
 */
export function newFailures(facts: Facts, view: ClusterView, input: PlanInput, plan: Plan): FailedLaunch[] {
  const targets = new Set(plan.placements.map(({ target }) => target));
  const placed = new Set(plan.placements.map(({ pod }) => pod));
  const byKey = groupBy(input.pods, podKeyOf);
  const known = new Set(view.failures.map(({ claimName }) => claimName));
  const unknown = facts.claims.filter(({ name }) => !known.has(name));
  return judgeLaunches(unknown, facts, view.nodeOf, (claim, node) => {
    const starting = isStarting(claim, facts.snapshot);
    if (starting && (claim.deletion || targets.has(claim.name))) return undefined;
    if (claim.stalledAt !== undefined) return whyStalled(claim, node, byKey, facts.snapshot.cluster);
    const undeclared = undeclaredTaints(claim, node);
    const isLetDown = (pod: Pod): boolean =>
      (starting ? !placed.has(pod) : pod.nodeName === undefined || !placed.has(pod)) &&
      // A younger pod may want something else of a node, such as another zone.
      (pod.createdAt < node.createdAt || blockingTaint(pod.shape, undeclared) !== undefined);
    const pod = podKeysOf(claim)
      .flatMap((key) => byKey.get(key) ?? [])
      .find(isLetDown);
    return pod && (whyUnfit(claim, node, [pod]) ?? whyUnused(claim, node, pod, facts, input));
  });
}

/** A move is called off when its replacement cannot take its pods, so none ever waits for it. It has failed all the same. */
export function failedReplacements(facts: Facts, nodeOf: ClusterView['nodeOf']): FailedLaunch[] {
  const { cluster } = facts.snapshot;
  const replacements = facts.claims.filter((claim) => claim.replaces.length > 0 && !isStarting(claim, facts.snapshot));
  return judgeLaunches(
    replacements,
    facts,
    nodeOf,
    (claim, node) => whyUnfit(claim, node, podsLikePlanned(claim, cluster)) ?? whyTooSmall(claim, node, cluster),
  );
}

/** A taint that no pool declares keeps its pods off it, and there is still time for an agent to lift that. */
export function awaitsUntainting(claim: Claim, node: Node, { snapshot }: Facts): boolean {
  const undeclared = isStarting(claim, snapshot) ? undeclaredTaints(claim, node) : [];
  if (undeclared.length === 0) return false;
  return podsLikePlanned(claim, snapshot.cluster).some(({ shape }) => blockingTaint(shape, undeclared));
}

function podsLikePlanned({ planned }: Claim, cluster: Cluster): Pod[] {
  const shapes = new Set(planned.map(({ shapeId }) => shapeId));
  return [...shapes].flatMap((id) => podsOfShape(cluster, id));
}

/** Asks `judge` about each of these launches that is recent, has served no pod, and is not yet stored as failed. */
function judgeLaunches(
  claims: readonly Claim[],
  { snapshot, memory, now }: Facts,
  nodeOf: ClusterView['nodeOf'],
  judge: (claim: Claim, node: Node) => Verdict | undefined,
): FailedLaunch[] {
  const failed = new Set(memory.failedLaunches.map(({ claimName }) => claimName));
  return claims.flatMap((claim) => {
    const node = nodeOf.get(claim.name);
    if (!node || !claim.instance || !isToBeJudged(claim, now) || failed.has(claim.name)) return [];
    if (claim.stalledAt === undefined && hasServed(claim, node, snapshot.cluster)) return [];
    const verdict = judge(claim, node);
    return verdict ? [failedLaunchOf(claim, claim.instance, verdict, now)] : [];
  });
}

function whyTooSmall(claim: Claim, node: Node, cluster: Cluster): Verdict | undefined {
  const overhead = overheadOn(claim, node, podsBoundTo(node, cluster), cluster);
  const needed = addResources(claim.spec.requests, overhead);
  const lacking = Object.keys(overhead).find((resource) => (needed[resource] ?? 0) > (node.allocatable[resource] ?? 0));
  if (!lacking) return undefined;
  const message = `Node ${node.name} has too little ${lacking} for its pods${describeOverhead(overhead)}.`;
  return { reason: 'NodeTooSmall', message, machineFault: false, overhead };
}

function describeOverhead(overhead: Resources): string {
  const taken = Object.entries(formatResources(overhead)).map((entry) => entry.join(' '));
  return taken.length > 0 ? `: pods that no plan foresaw take ${taken.join(', ')}` : '';
}

/** A node that did not initialize has failed the pods that still wait, whichever others it runs. */
function whyStalled(
  claim: Claim,
  node: Node,
  waiting: ReadonlyMap<string, readonly Pod[]>,
  cluster: Cluster,
): Verdict | undefined {
  const running = new Set(podsBoundTo(node, cluster).map(podKeyOf));
  const pods = podKeysOf(claim).filter((key) => waiting.has(key) && !running.has(key));
  if (pods.length === 0) return undefined;
  const message = `Node ${node.name} was not initialized in time${claim.waiting ? `: ${claim.waiting.message}` : ''}.`;
  return { reason: 'InitializationTimeout', message, machineFault: true, pods };
}

/** An empty node may be on its way out before a pass has seen it fail. */
function isToBeJudged({ planned, registeredAt, openedAt, drift, deletion }: Claim, now: number): boolean {
  const isRecent = registeredAt !== undefined && now < (openedAt ?? now) + JUDGED_WITHIN_MS;
  return isRecent && planned.length > 0 && !drift && (!deletion || deletion.reason === 'Empty');
}

/** Why one of these pods could not run on the node, however much room it had. */
function whyUnfit(claim: Claim, node: Node, pods: readonly Pod[]): Verdict | undefined {
  const undeclared = undeclaredTaints(claim, node);
  for (const pod of firstOfEach(pods, ({ shape }) => shape.id)) {
    const taint = blockingTaint(pod.shape, undeclared);
    if (taint) {
      const message = `Node ${node.name} came up with the taint ${formatTaint(taint)}, which its NodePool does not declare.`;
      return { reason: 'UndeclaredTaint', message, machineFault: true };
    }
    if (!meetsAny(readerOf(node.labels, node.name), requiredTerms(pod.shape))) {
      const message = `Node ${node.name} came up without the labels that pod ${podId(pod)} asks for.`;
      return { reason: 'LabelsDiffer', message, machineFault: false };
    }
  }
  return undefined;
}

/** Why a waiting pod has not come to a node whose taints and labels suit it. */
function whyUnused(claim: Claim, node: Node, pod: Pod, facts: Facts, input: PlanInput): Verdict | undefined {
  const { cluster, currentAt } = facts.snapshot;
  const bound = podsBoundTo(node, cluster);
  const free = subtractResources(node.allocatable, totalRequests(bound));
  const isShort = ([resource, amount]: [string, number]): boolean =>
    // Until a device plugin runs, its resource reads as 0.
    amount > (free[resource] ?? 0) && (claim.initializedAt !== undefined || Boolean(node.allocatable[resource]));
  const [lacking] = Object.entries(pod.shape.requests).find(isShort) ?? [];
  if (lacking) {
    const overhead = overheadOn(claim, node, bound, cluster);
    const cause = describeOverhead(overhead);
    const message = `Node ${node.name} has too little ${lacking} for pod ${podId(pod)}${cause}.`;
    return { reason: 'NodeTooSmall', message, machineFault: false, ...(cause !== '' && { overhead }) };
  }
  // Short jobs may be passing through it.
  if (currentAt < (node.lastPodEventAt ?? 0) + MINUTE_MS / 2) return undefined;
  if (isStarting(claim, facts.snapshot)) {
    const message = `Node ${node.name} came up otherwise than planned, and cannot take pod ${podId(pod)}.`;
    return { reason: 'NodeUnsuitable', message, machineFault: false };
  }
  if (awaitsOtherPods(pod, node, input)) {
    const message = `The spread or affinity of pod ${podId(pod)} keeps it off node ${node.name} while other pods wait.`;
    return { reason: 'NodeUnsuitable', message, machineFault: false };
  }
  const message = `kube-scheduler refuses pod ${podId(pod)} on node ${node.name}, which has room for it.`;
  return { reason: 'SchedulerRefused', message, machineFault: false, refusedEverywhere: claim.forRefused };
}

/** What its own pods and its agents take beyond the plan. An agent of half its size is more likely a workload after all. */
function overheadOn(claim: Claim, node: Node, bound: readonly Pod[], cluster: Cluster): Resources {
  const expected = totalRequests(daemonSetsFor(cluster, node.labels, claim.spec.taints));
  const isDaemon = ({ owner }: Pod): boolean => owner?.kind === 'DaemonSet';
  const daemonsBeyond = subtractResources(maxResources(totalRequests(bound.filter(isDaemon)), expected), expected);
  const isSmall = ({ shape }: Pod): boolean =>
    Object.entries(shape.requests).every(([resource, amount]) => 2 * amount < (node.allocatable[resource] ?? 0));
  const others = bound.filter(
    (pod) => !isDaemon(pod) && (belongsToNode(pod) || (isAgent(pod, node, cluster) && isSmall(pod))),
  );
  return withoutZeros(addResources(daemonsBeyond, totalRequests(others)));
}

function undeclaredTaints({ spec, initializedAt }: Claim, { taints, cordoned, annotations }: Node): Taint[] {
  const own = [
    TAINT.unregistered,
    TAINT.disrupted,
    TAINT.steering,
    ...(annotations[ANNOTATION.cordoned] || !cordoned ? [TAINT.cordoned] : []),
  ];
  const declared = [...spec.taints, ...spec.startupTaints, ...own];
  const cordon = cordoned ? [TAINT.cordoned] : [];
  return [...taints, ...cordon].filter(
    (taint) =>
      !isSoft(taint) && !hasTaint(declared, taint) && (initializedAt !== undefined || !isEphemeralTaint(taint)),
  );
}

function podsBoundTo({ name }: Node, cluster: Cluster): Pod[] {
  return indexOf(cluster)
    .podsByNode.get(name)
    .filter(({ nodeName }) => nodeName === name);
}
