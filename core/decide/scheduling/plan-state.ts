/** The state of a plan in the making. Pods are put on it one at a time, in an order that kube-scheduler could follow. */

import type { Pod } from '../../model/cluster/model.ts';
import type { Placement, PlanInput } from '../../model/plan.ts';
import { indexOf } from './cluster-index.ts';
import { countIn, type DomainCounter, forbid } from './domain-counters.ts';
import { type Host, type Hosts, hostsOf } from './hosts.ts';
import { RemainingLimits } from './limits.ts';
import { type Assignment, addAssignment, type NewNode, newNodeOf, type Sizing } from './new-nodes.ts';
import type { OfferIndex, OfferSet } from './offer-sets.ts';
import { OpenHosts } from './open-hosts.ts';
import type { PodClass } from './pod-classes.ts';
import { constraintsOf, type PodConstraints } from './pod-constraints.ts';
import { linkedGroups } from './shared-disks.ts';
import { addTo, EBS_VOLUMES, scalarSizeOf } from './vectors.ts';
import { volumesOf } from './volumes.ts';

export interface PlanState extends Hosts {
  readonly input: PlanInput;
  readonly offerIndex: OfferIndex;
  readonly openHosts: OpenHosts;
  /** For each class, its constraints from the strictest (all preferences) to the loosest (none). */
  readonly constraintsByClass: ReadonlyMap<PodClass, readonly PodConstraints[]>;
  /** For a class with a shared disk, all the classes that must be on the same node, itself among them. */
  readonly sharers: ReadonlyMap<PodClass, readonly PodClass[]>;
  readonly remainingLimits: RemainingLimits;
  readonly placements: Placement[];
  /** The pods of each class that have no place yet. */
  readonly waiting: Map<PodClass, readonly Pod[]>;
  newNodes: NewNode[];
  /** The offers that new nodes may still use. It shrinks when the plan gives up an empty topology domain. */
  permitted: OfferSet;
}

export function planStateFor(input: PlanInput, classes: readonly PodClass[], offerIndex: OfferIndex): PlanState {
  const { hosts, hostOf } = hostsOf(input, offerIndex.resources);
  // On a host, `VolumeBinder` checks volumes against the reported attach limit, so they are not packed as a resource.
  const ebs = offerIndex.resources.indexOf(EBS_VOLUMES);
  for (const { room } of ebs < 0 ? [] : hosts) room[ebs] = Number.POSITIVE_INFINITY;
  const sharing = linkedGroups(
    classes.filter(({ sharedDisks }) => sharedDisks.some(({ exclusive }) => exclusive === 'node')),
    ({ sharedDisks }) => sharedDisks.flatMap(({ claim, exclusive }) => (exclusive === 'node' ? claim : [])),
  );
  return {
    input,
    offerIndex,
    hosts,
    hostOf,
    openHosts: new OpenHosts(
      hosts,
      classes.map(({ size }) => size),
      offerIndex.resources.length,
    ),
    constraintsByClass: constraintsOf(input, classes, { hosts, hostOf }, offerIndex),
    sharers: new Map(sharing.flatMap((group) => group.map((podClass) => [podClass, group]))),
    remainingLimits: new RemainingLimits(input),
    placements: [],
    waiting: new Map(classes.map((podClass) => [podClass, podClass.pods])),
    newNodes: [],
    permitted: offerIndex.all,
  };
}

/** What the class asks once it has given up every preference. A class that cannot be planned for has none. */
export function loosestConstraints({ constraintsByClass }: PlanState, podClass: PodClass): PodConstraints | undefined {
  return constraintsByClass.get(podClass)?.at(-1);
}

export function putOnHost(state: PlanState, host: Host, pod: Pod, constraints: PodConstraints): void {
  host.scalarRoom = scalarSizeOf(addTo(host.room, constraints.podClass.size, -1));
  state.openHosts.noteFilled(host);
  host.hostCounts.add(constraints.onHost);
  if (pod.volumeClaims.length > 0) constraints.binder.attach(host, volumesOf(pod, indexOf(state.input.cluster)));
  record(constraints, (counter) => counter.domainOf(host));
  state.placements.push({ pod, target: host.name, inFlight: host.inFlight !== undefined });
}

/** Adds the pod to `newNode` or, if that is undefined, to a further node. */
export function putOnNewNode(
  state: PlanState,
  newNode: NewNode | undefined,
  sizing: Sizing,
  assignment: Assignment,
): void {
  if (newNode) {
    resize(state, newNode, sizing);
    addAssignment(newNode, assignment);
  } else {
    state.remainingLimits.take(sizing.charged);
    state.newNodes.push(newNodeOf(sizing, [assignment]));
  }
  record(assignment.constraints, ({ split }) => split.domainByRank[sizing.charged[0].rank]);
}

export function resize({ remainingLimits }: PlanState, newNode: NewNode, sizing: Sizing): void {
  remainingLimits.release(newNode.sizing.charged);
  remainingLimits.take(sizing.charged);
  newNode.sizing = sizing;
}

/** Adds a placed pod to the plan-wide totals and the domain counters. */
function record(
  { countedIn, rules, onHost }: PodConstraints,
  domainIn: (counter: DomainCounter) => string | undefined,
): void {
  for (const { counter, weight } of onHost.increments) counter.total += weight;
  for (const counter of countedIn) countIn(counter, domainIn(counter));
  for (const rule of rules.domainRules) {
    if (rule.kind === 'anti-affinity' && !rule.soft) forbid(rule.counter, domainIn(rule.counter));
  }
}
