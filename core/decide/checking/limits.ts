/** Limits and reservations must hold whichever offering each launch ends up with. */

import type { Resources } from '../../apis/kubernetes/resources.ts';
import { groupBy } from '../../base/collections.ts';
import { MICRODOLLARS_PER_HOUR, NODE_COUNT, type PlanInput } from '../../model/plan.ts';
import type { NewHost, NewMachine } from './new-hosts.ts';

export function* checkLimits({ pools, headroom }: PlanInput, hosts: readonly NewHost[]): Generator<string> {
  const byPool = groupBy(hosts, ({ planned }) => planned.nodePool);
  for (const pool of pools) {
    const { name } = pool.manifest.metadata;
    yield* checkHeadroom(`NodePool ${name}`, pool.headroom, byPool.get(name) ?? []);
  }
  yield* checkHeadroom('the cluster', headroom, hosts);
}

function* checkHeadroom(owner: string, headroom: Resources, hosts: readonly NewHost[]): Generator<string> {
  for (const [resource, left] of Object.entries(headroom)) {
    let total = 0;
    for (const { name, machines, planned } of hosts) {
      const most = machines.reduce((largest, machine) => Math.max(largest, amountOf(machine, resource)), 0);
      const charged = planned.charge[resource] ?? 0;
      if (charged < most) yield `${name} is charged ${charged} ${resource}, but may use ${most}`;
      total += most;
    }
    if (total > Math.max(left, 0)) yield `${owner} has room for ${left} ${resource}, and the plan may use ${total}`;
  }
}

function amountOf({ type, offering }: NewMachine, resource: string): number {
  if (resource === NODE_COUNT) return 1;
  return resource === MICRODOLLARS_PER_HOUR ? Math.round(offering.price * 1e6) : (type.capacity[resource] ?? 0);
}

export function* checkReservations(hosts: readonly NewHost[]): Generator<string> {
  const uses = new Map<string, { freeCount: number; takers: Set<NewHost> }>();
  for (const host of hosts) {
    for (const { offering } of host.machines) {
      if (!offering.reservation) continue;
      const { id, freeCount } = offering.reservation;
      uses.set(id, { freeCount, takers: (uses.get(id)?.takers ?? new Set<NewHost>()).add(host) });
    }
  }
  for (const [id, { freeCount, takers }] of uses) {
    if (takers.size > freeCount) yield `reservation ${id} has ${freeCount} free, and ${takers.size} nodes may use it`;
  }
}
