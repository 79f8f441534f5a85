/** A drain that `disrupt` has paused, because its pods have lost their places. The node serves again meanwhile. */

import { LABEL, TAINT } from '../../apis/kubernetes/names.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { Deletion } from '../../model/claim.ts';
import type { LiveNode } from '../../model/cluster/model.ts';
import type { Context } from '../../ports/context.ts';
import { editNode } from '../../providers/kube/node-edits.ts';
import { type Outcome, waitUntil } from './step.ts';

/** `disrupt` wakes the claim when the pause ends. This is in case its message is lost. */
const POLL_MS = 5 * MINUTE_MS;

export function isPaused({ paused, forced, deadline = Number.POSITIVE_INFINITY }: Deletion, now: number): boolean {
  return paused !== undefined && !forced && now < deadline;
}

/** Without its taint, the node can take back the pods that were evicted already. */
export async function reopenNode({ kube, clock }: Context, deletion: Deletion, node: LiveNode): Promise<Outcome> {
  const isExcludedByDrain = node.labels[LABEL.excludeFromLoadBalancers] === 'karpenter';
  const removeLabels = isExcludedByDrain ? [LABEL.excludeFromLoadBalancers] : [];
  await editNode(kube, node, { removeTaints: [TAINT.disrupted], removeLabels });
  return waitUntil(Math.min(clock.now() + POLL_MS, deletion.deadline ?? Number.POSITIVE_INFINITY), deletion.paused);
}
