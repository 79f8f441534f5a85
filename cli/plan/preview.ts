import type { PlanInput, Unplaced } from '../../core/scheduling/model.ts';
import type { Diagnostic } from '../errors.ts';
import { countOf } from '../terminal.ts';
import { type Action, createAction, existingNodeActions, nodeNamer, placedPods } from './actions.ts';
import { checkedPlan } from './checked-plan.ts';
import { describeNodes } from './nodes.ts';
import { planInputOf } from './plan-input.ts';
import type { Situation } from './situation.ts';
import { launchStaticNodes } from './static-pools.ts';

export interface Preview {
  /** One for every node: those that exist by name, then the new ones. */
  readonly actions: readonly Action[];
  readonly unschedulable: readonly Unplaced[];
  readonly pendingCount: number;
  readonly warnings: readonly Diagnostic[];
}

export function previewPlan(situation: Situation, onProgress?: (done: number) => void): Preview {
  const given = planInputOf(situation);
  const existing = describeNodes(given.cluster.nodes, given.pools, situation.catalog);
  const nameIn = nodeNamer(existing);
  const { input, launches, warnings } = situation.settings.featureGates.StaticCapacity
    ? launchStaticNodes(given, nameIn)
    : { input: given, launches: [], warnings: [] };
  const { plan, errors } = checkedPlan({ ...input, onProgress });
  const placed = placedPods(plan);
  const staticActions = launches.map(({ name, node, replicas }) => {
    const pods = placed.get(name) ?? [];
    // Its other types were chosen for an empty node, and need not hold these pods.
    const options = pods.length > 0 ? node.options.slice(0, 1) : node.options;
    return {
      ...createAction(name, { ...node, pods, options }),
      reason: `the pool has ${countOf(replicas, 'replica')}`,
    };
  });
  return {
    actions: [
      ...existingNodeActions(existing, input, plan),
      ...staticActions,
      ...plan.newNodes.map((node) => createAction(nameIn(node.nodePool), node)),
    ],
    unschedulable: plan.unplaced,
    pendingCount: input.pods.filter(({ nodeName }) => !nodeName).length,
    warnings: [...poolWarnings(input), ...warnings, ...errors],
  };
}

function poolWarnings({ cluster, unusablePools }: PlanInput): Diagnostic[] {
  if (cluster.nodePools.length === 0) {
    const summary = 'there is no NodePool, so no node can be launched';
    return [{ severity: 'warning', summary, fix: 'give a NodePool and its EC2NodeClass.' }];
  }
  return unusablePools.map(({ name, cause }) => ({
    severity: 'warning',
    summary: `NodePool "${name}" cannot launch nodes`,
    cause,
  }));
}
