/** When a node counts as empty. */

import type { Pod } from '../../model/cluster/model.ts';
import type { PlanInput } from '../../model/plan.ts';
import { disruptionCost } from '../consolidation/savings.ts';
import { simulateScheduler } from '../consolidation/scheduler-model.ts';
import type { ManagedNode } from './disruption-view.ts';

/** A node and its movable pods. */
export type Occupied = Pick<ManagedNode, 'node' | 'pods'>;

/** By its priority or its deletion cost. To Karpenter, a node with only such pods is empty. */
export function isFreeToEvict(pod: Pod): boolean {
  return disruptionCost([pod]) <= 1;
}

/** Its pods are all free to evict, and their successors fit the room that is left, so it would not be launched again. */
export function isEmpty({ node, pods }: Occupied, roomLeft: () => PlanInput): boolean {
  if (!pods.every(isFreeToEvict)) return false;
  const returning = pods.filter(hasController);
  if (returning.length === 0) return true;
  return !simulateScheduler(roomLeft(), [{ node, pods: returning, nodePool: '', charge: {} }], []).refusal;
}

/** Only such a pod has a successor. */
export function hasController({ owner }: Pod): boolean {
  return owner !== undefined;
}
