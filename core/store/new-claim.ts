/** Makes a claim, with its stored parts and its first audit record, from a planned node. */

import { ANNOTATION } from '../apis/kubernetes/names.ts';
import { poolAnnotations } from '../apis/manifests/hashes.ts';
import type { NodeOverlay } from '../apis/manifests/node-overlay.ts';
import { NAME_ALPHABET, type Random, randomText } from '../base/random-text.ts';
import { reachOf } from '../decide/instance-types/overlay-reach.ts';
import type { ClusterView } from '../decide/provisioning/cluster-view.ts';
import { type Claim, firstAttempt } from '../model/claim.ts';
import type { ClaimRequest } from '../model/claim-parts.ts';
import { podId } from '../model/cluster/pods.ts';
import type { Facts } from '../model/facts.ts';
import type { PlannedNode, Pool } from '../model/plan.ts';
import { groupPods } from '../model/pod-groups.ts';
import { putPart } from './claim-parts.ts';
import type { ClaimUpdate } from './claims.ts';

const SUFFIX_LENGTH = 5;
const NONCE_LENGTH = 16;
/** The name is the value of the reservation taint, which holds 63 characters. */
const MAX_PREFIX_LENGTH = 63 - SUFFIX_LENGTH - 1;
const PODS_IN_AUDIT = 20;
const OPTIONS_IN_AUDIT = 5;

export function newClaim(
  { node, cause, replaces = [], forRefused, steering, decision }: ClaimRequest,
  { facts, view, random, slotAt }: { facts: Facts; view: ClusterView; random: Random; slotAt: number },
): ClaimUpdate {
  const source = view.pools.find(({ manifest }) => manifest.metadata.name === node.nodePool);
  if (!source) throw new Error(`the plan uses NodePool ${node.nodePool}, which it was not given`);
  const pool = source.manifest;
  const {
    nodeClassRef,
    taints = [],
    startupTaints = [],
    expireAfter,
    terminationGracePeriod,
  } = pool.spec.template.spec;
  const prefix = node.nodePool.slice(0, MAX_PREFIX_LENGTH).replace(/[.-]+$/, '');
  const name = `${prefix}-${randomText(random, NAME_ALPHABET, SUFFIX_LENGTH)}`;
  const { requirements, requests, options, minValuesRelaxed } = node;
  const claim: Claim = {
    name,
    revision: 0,
    nonce: randomText(random, NAME_ALPHABET, NONCE_LENGTH),
    nodePool: node.nodePool,
    nodeClass: nodeClassRef.name,
    createdAt: facts.now,
    updatedAt: facts.now,
    labels: node.labels,
    annotations: { ...poolAnnotations(pool), [ANNOTATION.minValuesRelaxed]: String(minValuesRelaxed) },
    spec: { requirements, taints, startupTaints, expireAfter, terminationGracePeriod, requests },
    planned: groupPods(node.pods),
    replaces,
    ...(forRefused && { forRefused }),
    charge: node.charge,
    launch: { ...firstAttempt(slotAt), reservationId: options[0]?.offerings[0]?.reservationId },
  };
  const detail = {
    decision,
    snapshot: facts.snapshot.key,
    podCount: node.pods.length,
    pods: node.pods.slice(0, PODS_IN_AUDIT).map(podId),
    requests,
    options: options
      .slice(0, OPTIONS_IN_AUDIT)
      .map(({ instanceType, offerings }) => ({ instanceType, ...offerings[0] })),
    optionCount: options.length,
    replaces,
  };
  const overlays = overlaysReaching(node, source, view.overlays);
  const order = {
    options,
    minValuesRelaxed,
    pool: { ...pool, metadata: { name: node.nodePool }, status: undefined },
    overlays,
  };
  return {
    claim,
    set: { dueAt: slotAt },
    audit: { event: 'Created', ...cause, detail },
    alongside: [putPart(name, 'ORDER', order), ...(steering ? [putPart(name, 'STEERING', steering)] : [])],
  };
}

/** A price list may have an overlay for every type, and all of them would not fit in one item. */
function overlaysReaching({ options }: PlannedNode, pool: Pool, overlays: readonly NodeOverlay[]): NodeOverlay[] {
  const names = new Set(options.map(({ instanceType }) => instanceType));
  const types = pool.instanceTypes.filter(({ name }) => names.has(name));
  return overlays
    .filter((overlay) => types.flatMap(reachOf(overlay, pool.manifest)).length > 0)
    .map((overlay) => ({ ...overlay, metadata: { name: overlay.metadata.name }, status: undefined }));
}
