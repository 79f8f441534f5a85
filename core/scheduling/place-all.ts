/** The order in which classes are placed, and what is tried for the pods that are left over. */

import { groupBy } from '../order.ts';
import { repack } from '../packing/repack.ts';
import { type Board, boardFor } from './board.ts';
import { type Manner, placeUntilStuck } from './first-fit.ts';
import { placeInRealDomains } from './last-resorts.ts';
import type { PlanInput } from './model.ts';
import type { Market } from './offer-sets.ts';
import type { PodClass } from './pod-classes.ts';
import { placeRemembered } from './remembered.ts';
import { isBetter, type Strategy, strategiesAfter } from './strategies.ts';
import { bulkOf } from './vectors.ts';

/** When a limit binds, cheaper nodes may leave room for more pods. That is tried this often, at this effort. */
const MAX_EARLY_REPACKS = 4;
const EARLY_EFFORT = 0.25;

/** Places every pod that it can. If some are left that another order might help, it starts again in that order. */
export function placeAll(input: PlanInput, classes: readonly PodClass[], market: Market): Board {
  const attempt = (strategy: Strategy) => {
    const board = boardFor(input, classes, market);
    placeRemembered(board);
    placeByPriority(board, strategy);
    return board;
  };
  let best = attempt({ first: new Set(), manners: new Map() });
  for (const strategy of strategiesAfter(best)) {
    const other = attempt(strategy);
    if (isBetter(other, best)) best = other;
    if ([...best.waiting.values()].every((pods) => pods.length === 0)) break;
  }
  return best;
}

function placeByPriority(board: Board, { first, manners }: Strategy): void {
  const levels = groupBy(inOrder(board, first), ({ shape }) => shape.priority);
  const usual = (podClass: PodClass) => manners.get(podClass) ?? {};
  const crowded = (podClass: PodClass): Manner => ({ ...usual(podClass), crowd: true });
  let active: PodClass[] = [];
  let repacksLeft = MAX_EARLY_REPACKS;
  for (const level of levels.values()) {
    active = placeUntilStuck(board, [...active, ...level], usual);
    while (active.length > 0 && board.allowance.hasRefused && repacksLeft > 0) {
      repacksLeft--;
      if (!repack(board, EARLY_EFFORT * board.input.options.effort)) break;
      active = placeUntilStuck(board, active, usual);
    }
    active = placeUntilStuck(board, active, crowded);
  }
  placeInRealDomains(board, active, crowded);
}

/** Higher priority first; then pods that seek others after those that do not; then large pods before small. */
function inOrder({ demands }: Board, first: ReadonlySet<PodClass>): PodClass[] {
  const seeks = (podClass: PodClass) => Number((demands.get(podClass)?.[0]?.rules.sought.size ?? 0) > 0);
  return [...demands.keys()].sort(
    (a, b) =>
      b.shape.priority - a.shape.priority ||
      Number(first.has(b)) - Number(first.has(a)) ||
      seeks(a) - seeks(b) ||
      bulkOf(b.size) - bulkOf(a.size),
  );
}
