import { planAndCheck } from '../../core/decide/provisioning/checked-plan.ts';
import type { PlanInput, Unplaced } from '../../core/model/plan.ts';
import type { Diagnostic } from '../errors.ts';
import { type Action, createAction, existingNodeActions, nodeNamer, placedPods } from './actions.ts';
import { describeNodes } from './nodes.ts';
import { planInputOf } from './plan-input.ts';
import type { Situation } from './situation.ts';
import { scaleStaticPools } from './static-pools.ts';

const FAULTS_SHOWN = 5;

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
  const { input, launches, removals, warnings } = scaleStaticPools(situation, given, nameIn, Date.now());
  const { plan, faults } = planAndCheck({ ...input, onProgress });
  const placed = placedPods(plan);
  const staticActions = launches.map(({ name, node, reason }) => {
    const pods = placed.get(name) ?? [];
    // Its other types were chosen for an empty node, and need not hold these pods.
    const options = pods.length > 0 ? node.options.slice(0, 1) : node.options;
    return { ...createAction(name, { ...node, pods, options }), reason };
  });
  return {
    actions: [
      ...existingNodeActions(existing, input, plan, removals),
      ...staticActions,
      ...plan.newNodes.map((node) => createAction(nameIn(node.nodePool), node)),
    ],
    unschedulable: plan.unplaced,
    pendingCount: input.pods.filter(({ nodeName }) => !nodeName).length,
    warnings: [...poolWarnings(input), ...warnings, ...faultErrors(faults)],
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

function faultErrors(faults: readonly string[]): Diagnostic[] {
  const summary = 'the first plan failed its check, which is a fault in tenon; this one works around it';
  return faults.length > 0 ? [{ severity: 'error', summary, cause: faults.slice(0, FAULTS_SHOWN).join('; ') }] : [];
}
