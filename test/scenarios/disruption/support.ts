import { readBlockers } from '../../../core/store/blockers.ts';
import { readMoves } from '../../../core/store/moves.ts';
import type { World } from '../../../sim/world.ts';
import { node, nodePool, pod } from '../support/manifests.ts';
import { auditTrail } from '../support/world.ts';

type PoolOptions = NonNullable<Parameters<typeof nodePool>[0]>;

export const DISRUPTED = 'karpenter.sh/disrupted';

/** A pool that consolidates nothing, so that only what a test is about removes its nodes. */
export function steadyPool({ budgets = [{ nodes: '100%' }], ...options }: PoolOptions & { budgets?: object[] } = {}) {
  return nodePool({ ...options, disruption: { consolidateAfter: 'Never', budgets } });
}

/** Nodes `n0`, `n1` and so on, each filled by one pod. */
export function fullNodes(count: number, { type = 'm5.large', cpu = '1500m', capacityType = 'on-demand' } = {}) {
  return Array.from({ length: count }, (_, index) => [
    node(`n${index}`, { type, capacityType }),
    pod(`p${index}`, { node: `n${index}`, cpu }),
  ]).flat();
}

/** Drifts every node of the pool `default`. */
export function changeTemplate(world: World, release = '2'): void {
  world.patch('NodePool', 'default', { spec: { template: { metadata: { labels: { release } } } } });
}

export function nodeNames({ api }: World): string[] {
  return api.all('Node').map(({ metadata }) => metadata.name);
}

export function taintedNodes({ api }: World, key = DISRUPTED): string[] {
  const hasIt = (spec: unknown) => Object(spec).taints?.some((taint: { key: string }) => taint.key === key);
  return api.all('Node').flatMap(({ metadata, spec }) => (hasIt(spec) ? [metadata.name] : []));
}

export function records(world: World, event: string) {
  return auditTrail(world).filter((record) => record.event === event);
}

export function timeOf(record: Record<string, unknown> | undefined): number {
  return Date.parse(String(record?.at));
}

export function eventMessages({ api }: World, reason: string): string[] {
  return api.all('Event').flatMap((event) => (Object(event).reason === reason ? [Object(event).message] : []));
}

export async function stayOf({ context }: World, nodeName: string) {
  return (await readBlockers(context)).find((stay) => stay.nodeName === nodeName);
}

export function storedMoves({ tables }: World) {
  return readMoves(tables);
}

export function rolloutStatus(world: World) {
  const conditions = Object(world.find('NodePool', 'default')?.status).conditions ?? [];
  return conditions.find(({ type }: { type: string }) => type === 'NodesUpToDate');
}

/** The most nodes that were ever between the start of a move and their instance's termination. */
export function mostAtOnce(world: World): number {
  const leaving = new Set();
  let most = 0;
  for (const { event, claimName } of auditTrail(world)) {
    if (event === 'MoveStarted') leaving.add(claimName);
    if (event === 'MoveCancelled' || event === 'Terminating') leaving.delete(claimName);
    most = Math.max(most, leaving.size);
  }
  return most;
}

/** As by user data, with a taint that no pool declares. Gives a function that ends it. */
export function taintNewNodes({ api }: World): () => void {
  const admit = api.apply.bind(api);
  api.apply = (object) => {
    if (object.kind !== 'Node') return admit(object);
    const spec = Object(object.spec);
    const taints = [...spec.taints, { key: 'example.com/unready', effect: 'NoSchedule' }];
    return admit({ ...object, spec: { ...spec, taints } });
  };
  return () => Object.assign(api, { apply: admit });
}
