/** A Node in a file may give only its pool and instance type. The rest follows from those, as in `tenon simulate`. */

import { countOf } from '../../core/base/count.ts';
import type { Node } from '../../core/model/cluster/model.ts';
import type { Pool } from '../../core/model/plan.ts';
import type { Diagnostic } from '../errors.ts';
import { poolOf, typeOf } from './nodes.ts';
import { planInputOf } from './plan-input.ts';
import type { Situation } from './situation.ts';

export function withNodesSized(situation: Situation): Situation {
  const { cluster, warnings } = situation;
  if (cluster.nodes.every(hasSize)) return situation;
  const { pools } = planInputOf(situation);
  const nodes = cluster.nodes.map((node) => (hasSize(node) ? node : sized(node, pools)));
  return { ...situation, cluster: { ...cluster, nodes }, warnings: [...warnings, ...sizeless(nodes)] };
}

function hasSize({ allocatable }: Node): boolean {
  return Object.keys(allocatable).length > 0;
}

function sized(node: Node, pools: readonly Pool[]): Node {
  const pool = poolOf(node, pools);
  const type = typeOf(node, pools);
  if (!pool || !type) return node;
  const labels = { ...type.labels, ...pool.manifest.spec.template.metadata?.labels, ...node.labels };
  return { ...node, labels, capacity: type.capacity, allocatable: type.allocatable };
}

function sizeless(nodes: readonly Node[]): Diagnostic[] {
  const unknown = nodes.filter((node) => !hasSize(node));
  return unknown.slice(0, 1).map(({ name }) => ({
    severity: 'warning',
    summary: `no pod can go to ${countOf(unknown.length, 'node')} of unknown size, such as ${name}`,
    fix: 'give status.allocatable, with cpu, memory and pods.',
  }));
}
