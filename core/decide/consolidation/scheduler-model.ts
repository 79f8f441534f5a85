/** kube-scheduler knows nothing of a plan. This puts the evicted pods where it would, to see whether all find a node. */

import { TAINT } from '../../apis/kubernetes/names.ts';
import { tolerates } from '../../apis/kubernetes/taints.ts';
import { compareText, groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import { podsOfSameOwner } from '../../model/cluster/lookups.ts';
import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import type { InFlightNode, Placement, PlanInput } from '../../model/plan.ts';
import { indexOf } from '../scheduling/cluster-index.ts';
import { suits, testForNow } from '../scheduling/host-fit.ts';
import { OfferIndex } from '../scheduling/offer-sets.ts';
import { type PlanState, planStateFor, putOnHost } from '../scheduling/plan-state.ts';
import { classify, type PodClass, resourcesOf, shapesOf } from '../scheduling/pod-classes.ts';
import type { PodConstraints } from '../scheduling/pod-constraints.ts';
import { keepsDisks } from '../scheduling/shared-disks.ts';
import { fits } from '../scheduling/vectors.ts';
import { type Arrival, arrivalsFrom } from './arrivals.ts';
import { deadlockRefusal } from './deadlock.ts';
import type { SearchBlocker } from './model.ts';
import { DefaultSpread, resourceScore, type ScoredNode, scoredNodeOf, spreadOwnerOf, TAINT_WEIGHT } from './scoring.ts';
import { type Removable, withoutNodes } from './simulate.ts';

interface SchedulerOutcome {
  /** Where the pods go if they arrive in the likeliest order. Empty if one is stranded. */
  readonly placements: readonly Placement[];
  /** A pod for which some order leaves no node. */
  readonly stranded?: Pod;
  /** Why the nodes must stay: for that pod, or because the drain would never end. */
  readonly refusal?: SearchBlocker;
  /** How many orders were tried. */
  readonly orders: number;
  /** How often a node was looked at for a pod, in all of them. */
  readonly looks: number;
}

/**
 * kube-scheduler stops looking once it has found enough nodes that a pod fits, and goes on from there for the next pod.
 * This is the least that it takes to be enough.
 */
const ENOUGH_FEASIBLE_NODES = 100;
/** Most looks end at a node's room. One that goes on to its score is as much work as this many. */
const LOOKS_PER_SCORE = 5;

/** Tries several orders of arrival. `base` must have no pods of its own to place, and nothing in flight. */
export function simulateScheduler(
  base: PlanInput,
  remove: readonly Removable[],
  added: readonly InFlightNode[],
): SchedulerOutcome {
  const input = { ...withoutNodes(base, remove), inFlight: added };
  const resources = resourcesOf(shapesOf(input.pods));
  const classes = classify(input.pods, resources, indexOf(input.cluster));
  const classOf = new Map(classes.flatMap((podClass) => podClass.pods.map((pod) => [pod, podClass] as const)));
  // With nothing on offer, the only topology domains are those that have a node, as for kube-scheduler.
  const offerIndex = new OfferIndex([], resources);
  const byName = remove.toSorted((a, b) => compareText(a.node.name, b.node.name));
  const arrivals = arrivalsFrom(
    byName.map(({ pods }) => pods),
    input.cluster.disruptionBudgets,
  );
  let placements: readonly Placement[] = [];
  let looks = 0;
  for (const [index, arrival] of arrivals.entries()) {
    const state = planStateFor(input, classes, offerIndex);
    const scheduler = new Scheduler(state, classOf, arrival);
    const [stranded] = scheduler.run();
    looks += scheduler.looks;
    if (stranded) return { placements: [], stranded, refusal: strandingBlocker(stranded), orders: index + 1, looks };
    placements = state.placements;
  }
  return { placements, refusal: deadlockRefusal(input, placements), orders: arrivals.length, looks };
}

function strandingBlocker(pod: Pod): SearchBlocker {
  const message = `Its pods fit elsewhere on paper, but kube-scheduler's own choices could leave pod ${podId(pod)} without a node.`;
  return { reason: 'SchedulerWouldStrand', message };
}

class Scheduler {
  looks = 0;
  readonly #state: PlanState;
  readonly #classOf: ReadonlyMap<Pod, PodClass>;
  readonly #arrival: Arrival;
  /** Those that might take one of the pods. */
  readonly #scoredNodes: readonly ScoredNode[];
  readonly #defaultSpread = new DefaultSpread();
  /** For each of the nodes, 1 if its labels and taints suit these constraints, -1 if not, and 0 until that is known. */
  readonly #suiting = new Map<PodConstraints, Int8Array>();
  #nextNode = 0;

  constructor(state: PlanState, classOf: ReadonlyMap<Pod, PodClass>, arrival: Arrival) {
    const { cluster, leaving } = state.input;
    this.#state = state;
    this.#classOf = classOf;
    this.#arrival = arrival;
    this.#scoredNodes = state.openHosts.all.filter(({ name }) => !leaving.has(name)).map(scoredNodeOf);
    if (arrival.usesPreferences) this.#countExistingPods(cluster);
  }

  /** A pod that fails is tried again once others are bound. Returns those that never find a node. */
  run(): readonly Pod[] {
    for (let left = this.#arrival.pods; ; ) {
      const failed = left.filter((pod) => !this.#bind(pod));
      if (failed.length === 0 || failed.length === left.length) return failed;
      left = failed;
    }
  }

  #countExistingPods(cluster: Cluster): void {
    const { hostOf, input } = this.#state;
    for (const [first] of groupBy(this.#arrival.pods, spreadOwnerOf).values()) {
      if (!first || spreadOwnerOf(first) === undefined) continue;
      const siblings = podsOfSameOwner(cluster, first).filter(({ shape }) => shape.spread.length === 0);
      const hosts = siblings.map(({ nodeName }) => (nodeName ? hostOf(nodeName) : undefined));
      this.#defaultSpread.add(
        first,
        hosts.filter((host) => host !== undefined).filter(({ name }) => !input.leaving.has(name)),
      );
    }
  }

  #bind(pod: Pod): boolean {
    const podClass = this.#classOf.get(pod);
    const relaxations = (podClass && this.#state.constraintsByClass.get(podClass)) ?? [];
    for (const constraints of this.#arrival.usesPreferences ? relaxations : relaxations.slice(-1)) {
      const feasible = this.#feasible(pod, constraints);
      // kube-scheduler may choose any of these, and a pod away from its shared disk never starts.
      if (feasible.some(({ host }) => !keepsDisks(constraints, host.hostCounts))) return false;
      const scoredNode = this.#best(pod, constraints, feasible);
      if (!scoredNode) continue;
      putOnHost(this.#state, scoredNode.host, pod, constraints);
      if (this.#arrival.usesPreferences) this.#defaultSpread.add(pod, [scoredNode.host]);
      return true;
    }
    return false;
  }

  #feasible(pod: Pod, constraints: PodConstraints): readonly ScoredNode[] {
    const { podClass, onHost } = constraints;
    const nodes = this.#scoredNodes;
    const suiting = memo(this.#suiting, constraints, () => new Int8Array(nodes.length));
    const isAllowedNow = testForNow(pod, constraints, this.#state.input.cluster);
    // Any node at all may be the one that parts a pod from its shared disk.
    const enough = constraints.disks.length > 0 ? nodes.length : ENOUGH_FEASIBLE_NODES;
    const feasible: ScoredNode[] = [];
    let looked = 0;
    for (; looked < nodes.length && feasible.length < enough; looked++) {
      const position = (this.#nextNode + looked) % nodes.length;
      const node = nodes[position];
      if (!node || !fits(podClass.size, node.host.room)) continue;
      suiting[position] ||= suits(constraints, node.host) ? 1 : -1;
      if (suiting[position] === 1 && node.host.hostCounts.admits(onHost) && isAllowedNow(node.host))
        feasible.push(node);
    }
    this.#nextNode = (this.#nextNode + looked) % Math.max(1, nodes.length);
    this.looks += looked + LOOKS_PER_SCORE * feasible.length;
    return feasible;
  }

  #best(pod: Pod, { podClass }: PodConstraints, feasible: readonly ScoredNode[]): ScoredNode | undefined {
    const spreadScore = this.#defaultSpread.scorer(pod, feasible);
    const shunned = tolerates(pod.shape.tolerations, TAINT.surplus) ? undefined : this.#state.input.surplus;
    let best: ScoredNode | undefined;
    let highest = Number.NEGATIVE_INFINITY;
    for (const scoredNode of feasible) {
      const taintScore = shunned?.has(scoredNode.host.name) ? -TAINT_WEIGHT : 0;
      const score = resourceScore(scoredNode, podClass.size) + spreadScore(scoredNode) + taintScore;
      if (score <= highest) continue;
      best = scoredNode;
      highest = score;
    }
    return best;
  }
}
