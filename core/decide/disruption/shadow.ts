/** Beside Karpenter no node has a stored claim, so `disrupt` reasons from what the Node itself shows. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Claim } from '../../model/claim.ts';
import type { Node } from '../../model/cluster/model.ts';
import type { Facts } from '../../model/facts.ts';
import { NODE_COUNT, type Pool } from '../../model/plan.ts';
import { driftOf } from './drift.ts';

export function shadowClaim(node: Node, pool: Pool, facts: Facts): Claim {
  const { name, labels, createdAt, capacity } = node;
  const { nodeClassRef, expireAfter } = pool.manifest.spec.template.spec;
  const claim: Claim = {
    name,
    revision: 0,
    nonce: '',
    nodePool: pool.manifest.metadata.name,
    nodeClass: nodeClassRef.name,
    createdAt,
    updatedAt: createdAt,
    labels,
    annotations: {},
    spec: { requirements: [], taints: [], startupTaints: [], expireAfter, requests: {} },
    planned: [],
    replaces: [],
    charge: { ...capacity, [NODE_COUNT]: 1 },
    nodeName: name,
    initializedAt: labels[LABEL.initialized] === 'true' ? createdAt : undefined,
  };
  const drift = driftOf(claim, pool, facts);
  return { ...claim, drift: drift && { ...drift, since: createdAt } };
}
