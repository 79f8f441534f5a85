/**
 * The target fleet: the nodes worth keeping for the present pods, once budgets and waits are out of the way. The others
 * are surplus. Moves take pods from those to the rest, so that a pod moves once and the nodes that pack best stay.
 */

import { compareText, firstOfEach } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { Pod, PodShape } from '../../model/cluster/model.ts';
import { asksNoLess } from '../../model/cluster/pods.ts';
import type { Plan, PlanInput } from '../../model/plan.ts';
import { planNodes } from '../planning/plan-nodes.ts';
import { totalRoomTest } from './free-room.ts';
import { evictionsOf, launchPrice, type PricedCandidate, ROUNDING, sumOf } from './savings.ts';
import { placeRefusal, withoutNodes } from './simulate.ts';
import type { WasteEstimate } from './waste.ts';
import type { Work } from './work.ts';

/** In choosing among nodes, evicting a pod counts as this share of the average pod's price. */
const EVICTION_WEIGHT = 0.3;
/** Each node that was surplus before, or that could go at once, is favoured by this much. */
const SURPLUS_BEFORE = 1.05;
const READY = 1.03;
/** The search ends once this many nodes have been found needed, though the room for their pods adds up. */
const MAX_MISSES = 12;
/** More than one search can delete. Their names are stored in one item, and later searches find the rest. */
const MAX_SURPLUS = 400;
const FIRST_RUN_PARTS = 32;
/** A very large surplus is found only in part, and later searches find the rest. */
const MAX_STEPS = 1_500_000;
/** So many of the nodes that stay are tried with a smaller one in their place, which must cost less than this share. */
const OVERSIZED_TRIES = 3;
const OVERSIZED_SHARE = 0.8;
const OVERSIZED_EFFORT = 0.02;

type Group = readonly PricedCandidate[];

export interface Target {
  /** The pods of all of these fit the nodes that stay. */
  readonly surplus: Group;
  /** The next to go, while its pods keep changing: those of its pods that do not fit as well would cost much less on a new node. */
  readonly oversized?: PricedCandidate;
}

/** `estimates` are of the nodes that may go, and `isReady` tells those that no wait holds back. */
export function findTarget(
  base: PlanInput,
  estimates: readonly WasteEstimate[],
  isReady: (candidate: PricedCandidate) => boolean,
  work: Work,
): Target {
  const planWithout = (group: Group, effort = 0): Plan => {
    const input = { ...withoutNodes(base, group), options: { ...base.options, effort } };
    const plan = planNodes(input);
    work.planned(input, plan);
    return plan;
  };
  const order = worstBuyFirst(base, estimates, isReady);
  const addsUp = totalRoomTest(base);
  let surplus: Group = [];
  let left = order;
  const lastStep = work.steps + MAX_STEPS;
  const canAffordMore = (): boolean => work.steps < lastStep && surplus.length < MAX_SURPLUS;
  // Runs double while they fit and halve when they do not, so a large cluster takes few plans.
  for (
    let size = Math.ceil(Math.min(order.length, MAX_SURPLUS) / FIRST_RUN_PARTS), misses = 0;
    left.length > 0 && misses < MAX_MISSES && canAffordMore();
  ) {
    const run = left.slice(0, Math.min(size, MAX_SURPLUS - surplus.length));
    const wider = [...surplus, ...run];
    const plan = addsUp(wider) ? planWithout(wider) : undefined;
    if (plan?.newNodes.length === 0 && !placeRefusal(plan)) {
      [surplus, left, size] = [wider, left.slice(run.length), 2 * size];
    } else if (run.length > 1) {
      size = Math.ceil(run.length / 2);
    } else {
      const stuck = [
        ...(plan?.newNodes.flatMap(({ pods }) => pods) ?? []),
        ...(plan?.unplaced.map(({ pod }) => pod) ?? []),
      ];
      const isHard = asHardToPlaceAs(stuck);
      left = left.slice(1).filter(({ pods }) => !pods.some(isHard));
      size = 1;
      if (plan) misses++;
    }
  }
  const needed = canAffordMore() ? order.filter((candidate) => !surplus.includes(candidate)) : [];
  // An oversized node can only be emptied by its pods' own coming and going.
  const volatile = needed.slice(0, OVERSIZED_TRIES).filter(({ volatility, covered }) => volatility && !covered);
  const oversized = volatile.find((candidate) => {
    const plan = planWithout([...surplus, candidate], OVERSIZED_EFFORT * base.options.effort);
    return !placeRefusal(plan) && sumOf(plan.newNodes, launchPrice) < OVERSIZED_SHARE * candidate.price;
  });
  return { surplus, oversized };
}

/** Only a pod's shape bears on the answer, and many pods share each. */
function asHardToPlaceAs(stuck: readonly Pod[]): (pod: Pod) => boolean {
  const known = new Map<PodShape, boolean>();
  const distinct = firstOfEach(stuck, ({ shape, volumeClaims }) => `${shape.id} ${volumeClaims.length > 0}`);
  return (pod) => memo(known, pod.shape, () => distinct.some((other) => isAsHardToPlace(pod, other)));
}

/** A pod with constraints may have lacked a place for those and not for its size, so it stands only for its like. */
function isAsHardToPlace(pod: Pod, stuck: Pod): boolean {
  const { id, nodeSelector, affinity, spread, hostPorts } = stuck.shape;
  const constraints = [
    ...Object.keys({ ...nodeSelector, ...affinity }),
    ...spread,
    ...hostPorts,
    ...stuck.volumeClaims,
  ];
  return constraints.length > 0 ? pod.shape.id === id && stuck.volumeClaims.length === 0 : asksNoLess(pod, stuck);
}

/** Empty nodes, and then those whose removal saves most for the room that it takes away. */
function worstBuyFirst(
  { surplus }: PlanInput,
  estimates: readonly WasteEstimate[],
  isReady: (candidate: PricedCandidate) => boolean,
): PricedCandidate[] {
  const ranked = estimates.map(({ candidate, worth, podPrice }) => {
    const { node, price, covered = 0, pods } = candidate;
    const saving = price - covered - EVICTION_WEIGHT * podPrice * evictionsOf([candidate]);
    const favour = (surplus?.has(node.name) ? SURPLUS_BEFORE : 1) * (isReady(candidate) ? READY : 1);
    return { candidate, isEmpty: pods.length === 0, merit: (favour * saving) / Math.max(worth, ROUNDING) };
  });
  return ranked
    .sort(
      (a, b) =>
        Number(b.isEmpty) - Number(a.isEmpty) ||
        b.merit - a.merit ||
        compareText(a.candidate.node.name, b.candidate.node.name),
    )
    .map(({ candidate }) => candidate);
}
