/** The nodes that pools with `replicas` lack. They come first, since pending pods can then use them. */

import type { Pod } from '../../core/cluster/model.ts';
import { reducePod } from '../../core/cluster/reduce-pod.ts';
import { LABEL } from '../../core/kubernetes/names.ts';
import { mapAmounts } from '../../core/kubernetes/resources.ts';
import type { InFlightNode, PlanInput, PlannedNode, Pool } from '../../core/scheduling/model.ts';
import { type Diagnostic, RefusedInput } from '../errors.ts';
import { MAX_STATIC_NODES } from '../input/limits.ts';
import { countOf } from '../terminal.ts';
import { checkedPlan } from './checked-plan.ts';

export interface StaticLaunches {
  readonly launches: readonly { readonly name: string; readonly node: PlannedNode; readonly replicas: number }[];
  /** The input with those nodes in flight, and charged to the cluster's limits. */
  readonly input: PlanInput;
  readonly warnings: readonly Diagnostic[];
}

export function launchStaticNodes(given: PlanInput, nameIn: (nodePool: string) => string): StaticLaunches {
  let result: StaticLaunches = { launches: [], input: given, warnings: [] };
  for (const pool of given.pools) {
    const { input } = result;
    const { name, replicas, missing } = shortfallOf(pool, input);
    if (missing <= 0) continue;
    const pods = placeholders(missing);
    const dynamic = { ...pool, manifest: { ...pool.manifest, spec: { ...pool.manifest.spec, replicas: undefined } } };
    const cluster = { ...input.cluster, nodes: [], pods };
    const { plan, errors } = checkedPlan({
      ...input,
      cluster,
      pods,
      pools: [dynamic],
      unusablePools: [],
      inFlight: [],
    });
    const { newNodes, unplaced } = plan;
    const launches = newNodes.map((node) => ({ name: nameIn(name), node, replicas }));
    const inFlight = [...input.inFlight, ...launches.map(({ name, node }) => inFlightOf(name, node, pool))];
    const headroom = mapAmounts(input.headroom, (left, resource) =>
      newNodes.reduce((rest, { charge }) => rest - (charge[resource] ?? 0), left),
    );
    const summary = `NodePool "${name}" cannot launch ${unplaced.length} of its ${countOf(replicas, 'replica')}`;
    const warnings = unplaced
      .slice(0, 1)
      .map(({ reason }): Diagnostic => ({ severity: 'warning', summary, cause: reason }));
    result = {
      launches: [...result.launches, ...launches],
      input: { ...input, inFlight, headroom },
      warnings: [...result.warnings, ...warnings, ...errors],
    };
  }
  return result;
}

function shortfallOf({ manifest: { metadata, spec } }: Pool, { cluster, leaving }: PlanInput) {
  const { name } = metadata;
  const { replicas = 0 } = spec;
  if (replicas > MAX_STATIC_NODES) {
    throw new RefusedInput(
      `NodePool "${name}" has more than the limit of ${countOf(MAX_STATIC_NODES, 'replica')}`,
      'lower spec.replicas.',
    );
  }
  const present = cluster.nodes.filter((node) => node.labels[LABEL.nodePool] === name && !leaving.has(node.name));
  return { name, replicas, missing: replicas - present.length };
}

/** Pods that ask for nothing but a node each, so that the planner picks the cheapest that holds the DaemonSets. */
function placeholders(count: number): Pod[] {
  const term = { topologyKey: LABEL.hostname, labelSelector: {} };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
  const metadata = { namespace: '(static)', name: 'replica' };
  const pod = reducePod({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata,
    spec: { affinity, tolerations: [{ operator: 'Exists' }] },
  });
  return Array.from({ length: count }, (_, index) => ({ ...pod, name: `replica-${index}`, uid: `replica-${index}` }));
}

function inFlightOf(
  claimName: string,
  { labels, options: [cheapest] }: PlannedNode,
  { manifest, instanceTypes }: Pool,
): InFlightNode {
  const [choice] = cheapest?.offerings ?? [];
  const type = instanceTypes.find(({ name }) => name === cheapest?.instanceType);
  const offering = type?.offerings.find(
    ({ zone, capacityType }) => zone === choice?.zone && capacityType === choice.capacityType,
  );
  return {
    claimName,
    launched: true,
    labels: { ...labels, ...type?.labels, ...offering?.labels },
    taints: manifest.spec.template.spec.taints ?? [],
    allocatable: type?.allocatable ?? {},
    planned: [],
  };
}
