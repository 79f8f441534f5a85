/** kube-scheduler knows nothing of a plan. This puts the evicted pods where it would, to see whether all find a node. */

import type { Cluster, Pod } from '../cluster/model.ts';
import { podId } from '../cluster/pods.ts';
import { memo } from '../memo.ts';
import { compareText, groupBy } from '../order.ts';
import { type Board, boardFor, putOnHost } from '../scheduling/board.ts';
import { indexOf } from '../scheduling/cluster-index.ts';
import type { Demand } from '../scheduling/demands.ts';
import { suits, testForNow } from '../scheduling/host-fit.ts';
import type { InFlightNode, Placement, PlanInput } from '../scheduling/model.ts';
import { Market } from '../scheduling/offer-sets.ts';
import { classify, type PodClass, resourcesOf, shapesOf } from '../scheduling/pod-classes.ts';
import { keepsDisks } from '../scheduling/shared-disks.ts';
import { fits, toVector } from '../scheduling/vectors.ts';
import { type Arrival, arrivalsFrom } from './arrivals.ts';
import { deadlockRefusal } from './deadlock.ts';
import type { Hold } from './model.ts';
import { type Berth, berthOf, familyOf, resourceScore, Siblings } from './scoring.ts';
import { type Removable, withoutNodes } from './simulate.ts';

export interface Replay {
  /** Where the pods go if they arrive in the likeliest order. Empty if one is stranded. */
  readonly placements: readonly Placement[];
  /** A pod for which some order leaves no node. */
  readonly stranded?: Pod;
  /** Why the nodes must stay: for that pod, or because the drain would never end. */
  readonly refusal?: Hold;
  /** How many orders were tried. */
  readonly orders: number;
}

const families = new WeakMap<Cluster, Map<string | undefined, Pod[]>>();

/** `base` has no pods of its own to place, and nothing in flight. Room must be left for another pod like `spare`. */
export function replayRemoval(
  base: PlanInput,
  remove: readonly Removable[],
  added: readonly InFlightNode[],
  spare?: Pod,
): Replay {
  const input = { ...withoutNodes(base, remove), inFlight: added };
  const resources = resourcesOf(shapesOf(input.pods));
  const classes = classify(input.pods, resources, indexOf(input.cluster));
  const classOf = new Map(classes.flatMap((podClass) => podClass.pods.map((pod) => [pod, podClass] as const)));
  // With nothing on offer, the only topology domains are those that have a node, as for kube-scheduler.
  const market = new Market([], resources);
  const byName = remove.toSorted((a, b) => compareText(a.node.name, b.node.name));
  const arrivals = arrivalsFrom(
    byName.map(({ pods }) => pods),
    input.cluster.disruptionBudgets,
  );
  let placements: readonly Placement[] = [];
  for (const [index, arrival] of arrivals.entries()) {
    const board = boardFor(input, classes, market);
    const [failed] = new Scheduler(board, classOf, arrival).run();
    const stranded = failed ?? (spare && !hasRoomFor(spare, board) ? spare : undefined);
    if (stranded) return { placements: [], stranded, refusal: strandingHold(stranded), orders: index + 1 };
    placements = board.placements;
  }
  return { placements, refusal: deadlockRefusal(input, placements), orders: arrivals.length };
}

function strandingHold(pod: Pod): Hold {
  const message = `Its pods fit elsewhere on paper, but kube-scheduler's own choices could leave pod ${podId(pod)} without a node.`;
  return { reason: 'SchedulerWouldStrand', message };
}

function hasRoomFor({ shape }: Pod, { hosts, market }: Board): boolean {
  const size = toVector(shape.requests, market.resources);
  return hosts.some(({ open, room }) => open && fits(size, room));
}

class Scheduler {
  readonly #board: Board;
  readonly #classOf: ReadonlyMap<Pod, PodClass>;
  readonly #arrival: Arrival;
  readonly #berths: readonly Berth[];
  readonly #siblings = new Siblings();
  /** Those that suit a demand, and had room when it was last asked. */
  readonly #roomy = new Map<Demand, readonly Berth[]>();

  constructor(board: Board, classOf: ReadonlyMap<Pod, PodClass>, arrival: Arrival) {
    const { cluster, inFlight, leaving } = board.input;
    const sizes = new Map(cluster.nodes.map(({ name, allocatable }) => [name, allocatable]));
    for (const { claimName, allocatable } of inFlight) sizes.set(claimName, allocatable);
    this.#board = board;
    this.#classOf = classOf;
    this.#arrival = arrival;
    const staying = board.hosts.filter(({ name }) => !leaving.has(name));
    this.#berths = staying.map((host) => berthOf(host, sizes.get(host.name) ?? {}));
    if (arrival.choosy) this.#meetSiblings(cluster);
  }

  /** A pod that fails is tried again once others are bound. Returns those that never find a node. */
  run(): readonly Pod[] {
    for (let left = this.#arrival.pods; ; ) {
      const failed = left.filter((pod) => !this.#bind(pod));
      if (failed.length === 0 || failed.length === left.length) return failed;
      left = failed;
    }
  }

  #meetSiblings(cluster: Cluster): void {
    const byFamily = memo(families, cluster, () => groupBy(cluster.pods, familyOf));
    const berthByNode = new Map(this.#berths.map((berth) => [berth.host.nodeName ?? berth.host.name, berth]));
    for (const family of new Set(this.#arrival.pods.flatMap((pod) => familyOf(pod) ?? []))) {
      for (const pod of byFamily.get(family) ?? []) {
        const berth = berthByNode.get(pod.nodeName ?? '');
        if (berth) this.#siblings.add(pod, berth);
      }
    }
  }

  #bind(pod: Pod): boolean {
    const podClass = this.#classOf.get(pod);
    const demands = (podClass && this.#board.demands.get(podClass)) ?? [];
    for (const demand of this.#arrival.choosy ? demands : demands.slice(-1)) {
      const feasible = this.#feasible(pod, demand);
      // kube-scheduler may choose any of these, and a pod away from its shared disk never starts.
      if (feasible.some(({ host }) => !keepsDisks(demand, host.neighbours))) return false;
      const berth = this.#best(pod, demand, feasible);
      if (!berth) continue;
      putOnHost(this.#board, berth.host, pod, demand);
      if (this.#arrival.choosy) this.#siblings.add(pod, berth);
      return true;
    }
    return false;
  }

  #feasible(pod: Pod, demand: Demand): readonly Berth[] {
    const { podClass, onHost } = demand;
    const hasRoom = ({ host }: Berth) => host.open && fits(podClass.size, host.room);
    const roomy =
      this.#roomy.get(demand)?.filter(hasRoom) ?? this.#berths.filter((it) => hasRoom(it) && suits(demand, it.host));
    this.#roomy.set(demand, roomy);
    const isAllowedNow = testForNow(pod, demand, this.#board.input.cluster);
    return roomy.filter(({ host }) => host.neighbours.admits(onHost) && isAllowedNow(host));
  }

  #best(pod: Pod, { podClass }: Demand, feasible: readonly Berth[]): Berth | undefined {
    const spreadScore = this.#siblings.scorer(pod, feasible);
    let best: Berth | undefined;
    let highest = Number.NEGATIVE_INFINITY;
    for (const berth of feasible) {
      const score = resourceScore(berth, podClass.size) + spreadScore(berth);
      if (score <= highest) continue;
      best = berth;
      highest = score;
    }
    return best;
  }
}
