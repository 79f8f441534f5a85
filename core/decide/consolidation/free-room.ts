/**
 * Quick tests, by CPU and memory alone, of whether some nodes' pods could go to the other nodes. A plan may still find
 * that they cannot, but never that they can after one of these has said no.
 */

import { memo } from '../../base/memo.ts';
import { podsOn } from '../../model/cluster/lookups.ts';
import type { Cluster } from '../../model/cluster/model.ts';
import type { PlanInput } from '../../model/plan.ts';
import { unfinishedRequests } from '../scheduling/daemons.ts';
import type { Candidate } from './model.ts';
import { sumOf } from './savings.ts';

const RESOURCES = ['cpu', 'memory'] as const;

type Size = Readonly<Record<(typeof RESOURCES)[number], number>>;
type Room = Size & { readonly name: string };

const roomsByCluster = new WeakMap<Cluster, readonly Room[]>();

/** Gives a test that the other nodes have, in all, what a group's pods ask for. */
export function totalRoomTest(base: PlanInput): (group: readonly Candidate[]) => boolean {
  const open = roomsIn(base.cluster).filter((room) => isOpen(room, base));
  const byName = new Map(open.map((room) => [room.name, room]));
  const tests = RESOURCES.map((resource) => {
    const total = sumOf(open, (room) => room[resource]);
    const takenBy = ({ node, pods }: Candidate): number =>
      (byName.get(node.name)?.[resource] ?? 0) + (unfinishedRequests(pods)[resource] ?? 0);
    return (group: readonly Candidate[]) => sumOf(group, takenBy) <= total;
  });
  return (group) => tests.every((test) => test(group));
}

/** Whether each of its pods fits some other node, and the nodes that any fits have enough for all. */
export function mayFitElsewhere({ node, pods }: Candidate, base: PlanInput): boolean {
  const sizes = pods.map(({ shape: { requests } }) => ({ cpu: requests.cpu ?? 0, memory: requests.memory ?? 0 }));
  const least = {
    cpu: Math.min(...sizes.map(({ cpu }) => cpu)),
    memory: Math.min(...sizes.map(({ memory }) => memory)),
  };
  const rooms = roomsIn(base.cluster).filter(
    (room) => holds(room, least) && room.name !== node.name && isOpen(room, base),
  );
  return (
    sizes.every((size) => rooms.some((room) => holds(room, size))) &&
    RESOURCES.every((resource) => sumOf(sizes, (size) => size[resource]) <= sumOf(rooms, (room) => room[resource]))
  );
}

function holds(room: Size, size: Size): boolean {
  return size.cpu <= room.cpu && size.memory <= room.memory;
}

function isOpen({ name }: Room, { closed, leaving }: PlanInput): boolean {
  return !closed?.has(name) && !leaving.has(name);
}

function roomsIn(cluster: Cluster): readonly Room[] {
  return memo(roomsByCluster, cluster, () =>
    cluster.nodes.map(({ name, allocatable }) => {
      const used = unfinishedRequests(podsOn(cluster, name));
      const freeOf = (resource: string): number => Math.max(0, (allocatable[resource] ?? 0) - (used[resource] ?? 0));
      return { name, cpu: freeOf('cpu'), memory: freeOf('memory') };
    }),
  );
}
