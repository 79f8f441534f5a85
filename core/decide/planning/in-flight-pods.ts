/** Nodes in flight take back the pods that they were planned for. Packed afresh, those might need more nodes. */

import { groupBy } from '../../base/collections.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { groupKey, groupOf } from '../../model/pod-groups.ts';
import { indexOf } from '../scheduling/cluster-index.ts';
import { hasPlaceFor } from '../scheduling/host-fit.ts';
import { type Host, isAmong } from '../scheduling/hosts.ts';
import { loosestConstraints, type PlanState, putOnHost } from '../scheduling/plan-state.ts';
import type { PodConstraints } from '../scheduling/pod-constraints.ts';
import { volumesOf } from '../scheduling/volumes.ts';

interface Candidate {
  readonly pod: Pod;
  readonly constraints: PodConstraints;
}

export function placeOnPlannedNodes(state: PlanState): void {
  const { closed } = state.input;
  const hosts = state.hosts.filter(({ inFlight }) => inFlight?.planned.length && !isAmong(closed, inFlight));
  if (hosts.length === 0) return;
  const all = [...state.waiting].flatMap(([podClass, pods]) => {
    const constraints = loosestConstraints(state, podClass);
    return constraints ? pods.map((pod) => ({ pod, constraints })) : [];
  });
  const places = new Map(hosts.map((host) => [host, placesOn(host)]));
  const placed = new Set<Pod>();
  const take = (host: Host, key: string, { pod, constraints }: Candidate) => {
    const left = places.get(host)?.get(key) ?? 0;
    if (left <= 0 || !stillHolds(state, host, pod, constraints)) return false;
    places.get(host)?.set(key, left - 1);
    putOnHost(state, host, pod, constraints);
    placed.add(pod);
    return true;
  };

  // A pod that was steered to a node, by a toleration for its taint, goes first, before others of its workload fill it.
  const hostByClaim = new Map(hosts.map((host) => [host.name, host]));
  for (const candidate of all) {
    const reserved = candidate.pod.reservedFor?.flatMap((name) => hostByClaim.get(name) ?? []);
    reserved?.some((host) => take(host, keyOf(candidate.pod), candidate));
  }
  // Reversed, so that popping a queue gives its oldest pod.
  const queues = groupBy(all.filter(({ pod }) => !placed.has(pod)).reverse(), ({ pod }) => keyOf(pod));
  for (const [host, left] of places) {
    for (const key of left.keys()) {
      const queue = queues.get(key) ?? [];
      for (let next = queue.at(-1); next && take(host, key, next); next = queue.at(-1)) queue.pop();
    }
  }
  for (const [podClass, pods] of state.waiting) {
    state.waiting.set(
      podClass,
      pods.filter((pod) => !placed.has(pod)),
    );
  }
}

function keyOf(pod: Pod): string {
  return groupKey(groupOf(pod));
}

/** By pod group, how many pods were planned for the node and are not yet bound to it. */
function placesOn({ inFlight, pods }: Host): Map<string, number> {
  const bound = groupBy(pods, keyOf);
  const planned = [...groupBy(inFlight?.planned ?? [], groupKey)];
  return new Map(
    planned.map(([key, groups]) => [
      key,
      groups.reduce((sum, { count }) => sum + count, 0) - (bound.get(key)?.length ?? 0),
    ]),
  );
}

/**
 * Whether the node still takes the pod. Spread and pod affinity are not checked again: they held for the earlier plan
 * as a whole, in an order that is not stored.
 */
function stillHolds(state: PlanState, host: Host, pod: Pod, constraints: PodConstraints): boolean {
  if (!host.inFlight?.launched) return true;
  return (
    hasPlaceFor(constraints, host) && constraints.binder.admits(host, volumesOf(pod, indexOf(state.input.cluster)))
  );
}
