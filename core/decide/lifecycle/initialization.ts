/** Whether a registered node is initialized, by Karpenter's rules and with its reasons. */

import { isTrue } from '../../apis/kubernetes/conditions.ts';
import { LABEL } from '../../apis/kubernetes/names.ts';
import { formatTaint, hasTaint, isEphemeralTaint } from '../../apis/kubernetes/taints.ts';
import type { Cause, Claim } from '../../model/claim.ts';
import type { Node } from '../../model/cluster/model.ts';

export function whyNotInitialized({ spec }: Claim, node: Node): Cause | undefined {
  // It stays so once it is labelled. Its claim may not show that, after a crash or in a restored table.
  if (node.labels[LABEL.initialized] === 'true') return undefined;
  if (!isTrue(node.conditions, 'Ready')) return { reason: 'NodeNotReady', message: 'Node status is NotReady' };
  const startup = node.taints.find((taint) => hasTaint(spec.startupTaints, taint));
  if (startup) return { reason: 'StartupTaintsExist', message: `StartupTaint "${formatTaint(startup)}" still exists` };
  const ephemeral = node.taints.find(isEphemeralTaint);
  if (ephemeral) {
    return {
      reason: 'KnownEphemeralTaintsExist',
      message: `KnownEphemeralTaint "${formatTaint(ephemeral)}" still exists`,
    };
  }
  const missing = Object.keys(spec.requests).find((resource) => spec.requests[resource] && !node.allocatable[resource]);
  if (missing)
    return { reason: 'ResourceNotRegistered', message: `Resource "${missing}" was requested but not registered` };
  return undefined;
}
