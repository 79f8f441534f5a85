/** Brings pools with `replicas` to that many nodes. This comes first, since it decides what room the pods have. */

import { LABEL, TAINT } from '../../core/apis/kubernetes/names.ts';
import { isStatic } from '../../core/apis/manifests/node-pool.ts';
import { countOf } from '../../core/base/count.ts';
import { inFlightNodeOf } from '../../core/decide/consolidation/planned-nodes.ts';
import { charged } from '../../core/decide/consolidation/projection.ts';
import { podsOn } from '../../core/decide/disruption/blockers.ts';
import { inScaleInOrder, planEmptyNodes } from '../../core/decide/disruption-methods/static-pools.ts';
import type { Node } from '../../core/model/cluster/model.ts';
import type { PlanInput, PlannedNode } from '../../core/model/plan.ts';
import { type Diagnostic, RefusedInput } from '../errors.ts';
import { MAX_STATIC_NODES } from '../input/limits.ts';
import { planInputOf } from './plan-input.ts';
import type { Situation } from './situation.ts';

export interface Scaled {
  /** The question for the planner, with the surplus nodes leaving and the missing ones in flight. */
  readonly input: PlanInput;
  readonly launches: readonly { readonly name: string; readonly node: PlannedNode; readonly reason: string }[];
  /** By node name, why each surplus node goes. */
  readonly removals: ReadonlyMap<string, string>;
  readonly warnings: readonly Diagnostic[];
}

interface StaticPool {
  readonly name: string;
  readonly replicas: number;
  /** Those that are not leaving already. */
  readonly nodes: readonly Node[];
}

/** `given` is the situation's own question for the planner. */
export function scaleStaticPools(
  situation: Situation,
  given: PlanInput,
  nameIn: (nodePool: string) => string,
  now: number,
): Scaled {
  const pools = situation.settings.featureGates.StaticCapacity ? staticPoolsIn(given) : [];
  const removals = new Map(pools.flatMap((pool) => surplusOf(pool, given, now).map((name) => [name, reasonOf(pool)])));
  const input = removals.size > 0 ? planInputOf(withLeaving(situation, removals)) : given;
  const start: Scaled = { input, launches: [], removals, warnings: [] };
  return pools.reduce((scaled, pool) => withMissingNodes(scaled, pool, nameIn), start);
}

function staticPoolsIn({ cluster, pools, leaving }: PlanInput): StaticPool[] {
  return pools
    .filter(({ manifest }) => isStatic(manifest))
    .map(({ manifest }) => {
      const { name } = manifest.metadata;
      const { replicas = 0 } = manifest.spec;
      if (replicas > MAX_STATIC_NODES) {
        const summary = `NodePool "${name}" has more than the limit of ${countOf(MAX_STATIC_NODES, 'replica')}`;
        throw new RefusedInput(summary, 'lower spec.replicas.');
      }
      const nodes = cluster.nodes.filter((node) => node.labels[LABEL.nodePool] === name && !leaving.has(node.name));
      return { name, replicas, nodes };
    });
}

function reasonOf({ replicas }: StaticPool): string {
  return `the pool has ${countOf(replicas, 'replica')}`;
}

function surplusOf({ nodes, replicas }: StaticPool, { cluster }: PlanInput, now: number): string[] {
  const machines = nodes.map(({ name }) => ({ name, isLaunched: true, pods: podsOn(cluster, name) }));
  const count = Math.max(0, nodes.length - replicas);
  return inScaleInOrder(machines, now)
    .slice(0, count)
    .map(({ name }) => name);
}

function withLeaving(situation: Situation, removals: Scaled['removals']): Situation {
  const { cluster } = situation;
  const nodes = cluster.nodes.map((node) =>
    removals.has(node.name) ? { ...node, taints: [...node.taints, TAINT.disrupted] } : node,
  );
  return { ...situation, cluster: { ...cluster, nodes } };
}

function withMissingNodes(scaled: Scaled, pool: StaticPool, nameIn: (nodePool: string) => string): Scaled {
  const { input } = scaled;
  const missing = pool.replicas - pool.nodes.length;
  if (missing <= 0) return scaled;
  const { newNodes, unplaced } = planEmptyNodes(input, pool.name, missing);
  const launches = newNodes.map((node) => ({ name: nameIn(pool.name), node, reason: reasonOf(pool) }));
  const inFlight = [...input.inFlight, ...launches.map(({ name, node }) => inFlightNodeOf(name, node, input.pools))];
  const summary = `NodePool "${pool.name}" cannot launch ${unplaced.length} of its ${countOf(pool.replicas, 'replica')}`;
  const warnings: Diagnostic[] = unplaced[0] ? [{ severity: 'warning', summary, cause: unplaced[0].reason }] : [];
  return {
    ...scaled,
    input: { ...input, inFlight, headroom: charged(input.headroom, newNodes) },
    launches: [...scaled.launches, ...launches],
    warnings: [...scaled.warnings, ...warnings],
  };
}
