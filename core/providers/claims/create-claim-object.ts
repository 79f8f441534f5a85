/** Creates a claim's NodeClaim under whichever CRD the cluster has: tenon's, or that of any Karpenter since 1.1. */

import { KINDS } from '../../apis/kubernetes/kinds.ts';
import { FINALIZER } from '../../apis/kubernetes/names.ts';
import type { KubeObject, Requirement } from '../../apis/kubernetes/objects.ts';
import { portableRequirements, withoutDefaults } from '../../apis/manifests/portable-requirements.ts';
import { ServiceError } from '../../base/errors.ts';
import { annotationsOf, specOf } from '../../decide/lifecycle/claim-object.ts';
import type { Claim } from '../../model/claim.ts';
import type { Context } from '../../ports/context.ts';
import type { WriteResult } from '../../ports/kube.ts';

export type ClaimDraft = Pick<
  Claim,
  'name' | 'nodePool' | 'nodeClass' | 'labels' | 'annotations' | 'spec' | 'deletion'
>;

/** If the CRD finds the requirements invalid, it is given only those that every CRD takes. The stored claim has all. */
export async function createClaimObject(
  { kube, settings }: Context,
  claim: ClaimDraft,
  owner: KubeObject | undefined,
  options?: { readonly dryRun: boolean },
): Promise<WriteResult> {
  const metadata = {
    name: claim.name,
    labels: claim.labels,
    annotations: annotationsOf(claim, settings.deploymentId),
    finalizers: [FINALIZER.termination],
    ownerReferences: owner && [
      {
        apiVersion: owner.apiVersion,
        kind: 'NodePool',
        name: claim.nodePool,
        uid: owner.metadata.uid ?? '',
        blockOwnerDeletion: true,
      },
    ],
  };
  const create = (requirements: readonly Requirement[]) => {
    const spec = specOf({ ...claim, spec: { ...claim.spec, requirements } });
    return kube.create({ apiVersion: KINDS.NodeClaim.apiVersion, kind: 'NodeClaim', metadata, spec }, options);
  };
  const requirements = withoutDefaults(claim.spec.requirements);
  try {
    return await create(requirements);
  } catch (error) {
    if (!(error instanceof ServiceError && error.code === '422')) throw error;
    return create(portableRequirements(requirements));
  }
}
