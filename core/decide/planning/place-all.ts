/** The order in which classes are placed, and what is tried for the pods that are left over. */

import { groupBy } from '../../base/collections.ts';
import type { PlanInput } from '../../model/plan.ts';
import { repack } from '../packing/repack.ts';
import { type Manner, placeUntilStuck } from '../scheduling/first-fit.ts';
import type { OfferIndex } from '../scheduling/offer-sets.ts';
import { type PlanState, planStateFor } from '../scheduling/plan-state.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import { bulkOf } from '../scheduling/vectors.ts';
import { placeInRealDomains } from './last-resorts.ts';
import { placeRemembered } from './remembered.ts';
import { isBetter, type Strategy, strategiesAfter } from './strategies.ts';

/** When a limit binds, cheaper nodes may leave room for more pods. That is tried this often, at this effort. */
const MAX_EARLY_REPACKS = 4;
const EARLY_EFFORT = 0.25;

/** Places every pod that it can. If some are left that another order might help, it starts again in that order. */
export function placeAll(input: PlanInput, classes: readonly PodClass[], offerIndex: OfferIndex): PlanState {
  const attempt = (strategy: Strategy) => {
    const state = planStateFor(input, classes, offerIndex);
    placeRemembered(state);
    placeByPriority(state, strategy);
    return state;
  };
  let best = attempt({ first: new Set(), manners: new Map() });
  for (const strategy of strategiesAfter(best)) {
    const other = attempt(strategy);
    if (isBetter(other, best)) best = other;
    if ([...best.waiting.values()].every((pods) => pods.length === 0)) break;
  }
  return best;
}

/** Each priority is placed as usual, then again after repacking if a limit stopped it, and then on crowded nodes. */
function placeByPriority(state: PlanState, { first, manners }: Strategy): void {
  const sought = soughtByHostAffinity(state);
  const levels = groupBy(inOrder(state, first, sought), ({ shape }) => shape.priority);
  const usual = (podClass: PodClass): Manner => ({ apart: sought.has(podClass), ...manners.get(podClass) });
  const crowded = (podClass: PodClass): Manner => ({ ...usual(podClass), crowd: true });
  const stuck: PodClass[] = [];
  let repacksLeft = MAX_EARLY_REPACKS;
  for (const level of levels.values()) {
    // Only a pod that seeks others is likely to gain from the pods of a lower priority.
    let left = placeUntilStuck(state, [...stuck.filter((podClass) => seeks(state, podClass)), ...level], usual);
    while (left.length > 0 && state.remainingLimits.hasRefused && repacksLeft > 0) {
      repacksLeft--;
      if (!repack(state, EARLY_EFFORT * state.input.options.effort)) break;
      left = placeUntilStuck(state, [...stuck, ...left], usual);
    }
    stuck.push(...placeUntilStuck(state, left, crowded).filter((podClass) => level.includes(podClass)));
  }
  placeInRealDomains(state, levels.size > 1 ? placeUntilStuck(state, stuck, crowded) : stuck, crowded);
}

/** Whether it has pod affinity of any kind. `seeksCompany` is affinity by hostname. */
function seeks({ demands }: PlanState, podClass: PodClass): boolean {
  return (demands.get(podClass)?.[0]?.rules.sought.size ?? 0) > 0;
}

function hasHostAffinity({ demands }: PlanState, podClass: PodClass): boolean {
  return (demands.get(podClass)?.[0]?.rules.hostAffinities.length ?? 0) > 0;
}

/** The classes that others want to share a node with, and that want no such thing themselves. */
function soughtByHostAffinity(state: PlanState): Set<PodClass> {
  const strictest = [...state.demands.values()].flatMap((demands) => demands.slice(0, 1));
  const wanted = new Set(strictest.flatMap(({ rules }) => rules.hostAffinities).map(({ tally }) => tally));
  const sought = strictest.filter(({ onHost }) => onHost.marks.some(({ tally }) => wanted.has(tally)));
  return new Set(sought.map(({ podClass }) => podClass).filter((podClass) => !hasHostAffinity(state, podClass)));
}

/**
 * Within a priority, pods that must share nodes go first, while there is room beside them. Pods that seek others in a
 * wider domain go last. Otherwise large pods go before small.
 */
function inOrder(state: PlanState, first: ReadonlySet<PodClass>, sought: ReadonlySet<PodClass>): PodClass[] {
  const turns = [
    (podClass: PodClass) => first.has(podClass) && !seeks(state, podClass),
    (podClass: PodClass) => sought.has(podClass),
    (podClass: PodClass) => first.has(podClass),
    (podClass: PodClass) => hasHostAffinity(state, podClass),
    (podClass: PodClass) => !seeks(state, podClass),
    () => true,
  ];
  return [...state.demands.keys()]
    .map((podClass) => ({ podClass, turn: turns.findIndex((test) => test(podClass)), bulk: bulkOf(podClass.size) }))
    .sort((a, b) => b.podClass.shape.priority - a.podClass.shape.priority || a.turn - b.turn || b.bulk - a.bulk)
    .map(({ podClass }) => podClass);
}
