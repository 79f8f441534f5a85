/** What a NodeClaim object says of its machine, whether tenon or Karpenter wrote it. */

import type { Condition, KubeObject } from '../../apis/kubernetes/objects.ts';
import { instanceIdOf } from './reduce-node.ts';

export interface ClaimStatus {
  readonly providerID?: string;
  readonly nodeName?: string;
  readonly conditions?: readonly Condition[];
}

/** The CRD's schema vouches for the shape. */
export function claimStatusOf(object: KubeObject | undefined): ClaimStatus {
  return object?.status ?? {};
}

export function instanceOfObject(object: KubeObject): string | undefined {
  return instanceIdOf(claimStatusOf(object).providerID);
}
