import type { Unplaced } from '../../core/scheduling/model.ts';
import type { Diagnostic } from '../errors.ts';
import { type Action, createAction, existingNodeActions, nodeNamer } from './actions.ts';
import { checkedPlan } from './checked-plan.ts';
import { describeNodes } from './nodes.ts';
import { planInputOf } from './plan-input.ts';
import type { Situation } from './situation.ts';

export interface Preview {
  /** One for every node: those that exist by name, then the new ones. */
  readonly actions: readonly Action[];
  readonly unschedulable: readonly Unplaced[];
  readonly pendingCount: number;
  readonly warnings: readonly Diagnostic[];
}

export function previewPlan(situation: Situation, onProgress?: (done: number) => void): Preview {
  const input = { ...planInputOf(situation), onProgress };
  const plan = checkedPlan(input);
  const existing = describeNodes(input.cluster.nodes, input.pools, situation.catalog);
  const nameIn = nodeNamer(existing);
  const created = plan.newNodes.map((node) => createAction(nameIn(node.nodePool), node));
  const warnings: Diagnostic[] = input.unusablePools.map(({ name, cause }) => ({
    severity: 'warning',
    summary: `NodePool "${name}" cannot launch nodes`,
    cause,
  }));
  if (input.cluster.nodePools.length === 0) {
    warnings.push({
      severity: 'warning',
      summary: 'there is no NodePool, so no node can be launched',
      fix: 'give a NodePool and its EC2NodeClass.',
    });
  }
  return {
    actions: [...existingNodeActions(existing, input, plan), ...created],
    unschedulable: plan.unplaced,
    pendingCount: input.pods.filter(({ nodeName }) => !nodeName).length,
    warnings,
  };
}
