/** Whether a launched claim still is what its pool and class would launch. */

import { ANNOTATION, LABEL } from '../../apis/kubernetes/names.ts';
import { HASH_VERSION, nodePoolHash } from '../../apis/manifests/hashes.ts';
import type { NodePool } from '../../apis/manifests/node-pool.ts';
import { digest } from '../../base/digest.ts';
import { DependentCache, memo } from '../../base/memo.ts';
import { HOUR_MS } from '../../base/time.ts';
import type { Cause, Claim } from '../../model/claim.ts';
import type { Facts } from '../../model/facts.ts';
import { findType } from '../../model/instance-type.ts';
import type { Pool } from '../../model/plan.ts';
import type { ResolvedClass } from '../../model/resolved-class.ts';
import { classDrift } from '../launch/drift.ts';
import { formatRequirement, meetsRequirements } from '../scheduling/requirements.ts';

type DriftFacts = Pick<Facts, 'now' | 'classes' | 'catalog'>;

/** A new type may be launched before the catalog lists it. */
const TYPE_CHECK_AGE_MS = HOUR_MS;

const hashes = new WeakMap<NodePool, string>();

/** Every round of every pass asks about every claim. */
const drifts = new DependentCache<Claim, Cause | undefined>();

/** The first reason, in Karpenter's order. */
export function driftOf(claim: Claim, pool: Pool, { now, classes, catalog }: DriftFacts): Cause | undefined {
  const { manifest, instanceTypes } = pool;
  const resolved = classes.get(claim.nodeClass);
  // The bundled table lacks many types that exist, so only EC2's own list can say that one is gone.
  const checksType = !catalog.bundled && now - claim.createdAt > TYPE_CHECK_AGE_MS;
  return drifts.get(claim, [manifest, instanceTypes, resolved, checksType], () => {
    const drift =
      templateDrift(claim, manifest) ??
      requirementsDrift(claim, manifest) ??
      (checksType ? typeDrift(claim, pool) : undefined) ??
      (resolved && launchDrift(claim, resolved));
    return (
      drift && { reason: drift.reason, message: `${drift.message.charAt(0).toUpperCase()}${drift.message.slice(1)}.` }
    );
  });
}

/** Names what the pool's new nodes are made from now. A change to it gives a stopped rollout another try. */
export function rolloutTarget({ manifest }: Pool, { classes }: DriftFacts): string {
  const { nodeClassRef, requirements } = manifest.spec.template.spec;
  const resolved = classes.get(nodeClassRef.name);
  const { images = [], subnets = [], securityGroups = [] } = resolved?.resolution ?? {};
  const ids = [...images, ...subnets, ...securityGroups].map(({ id }) => id).sort();
  return digest([hashOf(manifest), requirements, resolved?.hash, ids]);
}

function hashOf(pool: NodePool): string {
  return memo(hashes, pool, () => nodePoolHash(pool));
}

function templateDrift({ annotations }: Claim, pool: NodePool): Cause | undefined {
  const hash = annotations[ANNOTATION.nodePoolHash];
  if (!hash || annotations[ANNOTATION.nodePoolHashVersion] !== HASH_VERSION || hash === hashOf(pool)) return undefined;
  const message = `the template of NodePool ${pool.metadata.name} has changed since the node was launched`;
  return { reason: 'NodePoolDrifted', message };
}

function requirementsDrift({ labels }: Claim, pool: NodePool): Cause | undefined {
  const unmet = pool.spec.template.spec.requirements.find((requirement) => !meetsRequirements(labels, [requirement]));
  return unmet && { reason: 'RequirementsDrifted', message: `the node does not meet ${formatRequirement(unmet)}` };
}

function typeDrift({ labels }: Claim, pool: Pool): Cause | undefined {
  const { [LABEL.instanceType]: name, [LABEL.zone]: zone, [LABEL.capacityType]: capacityType } = labels;
  if (!name || !zone || !capacityType) return undefined;
  const { offerings = [], unpriced = [] } = findType(pool.instanceTypes, name) ?? {};
  // A reservation that has ended leaves an on-demand instance, and one no longer selected has a reason of its own.
  const bought = capacityType === 'reserved' ? 'on-demand' : capacityType;
  const isOffered = [...offerings, ...unpriced].some(
    (offering) => offering.zone === zone && [capacityType, bought].includes(offering.capacityType),
  );
  if (isOffered) return undefined;
  return {
    reason: 'InstanceTypeNotFound',
    message: `the node's class no longer offers ${capacityType} ${name} in ${zone}`,
  };
}

function launchDrift({ labels, annotations, instance }: Claim, resolved: ResolvedClass): Cause | undefined {
  if (!instance) return undefined;
  const isComparable = annotations[ANNOTATION.nodeClassHashVersion] === HASH_VERSION;
  const classHash = isComparable ? annotations[ANNOTATION.nodeClassHash] : undefined;
  return classDrift({ ...instance, labels, classHash }, resolved);
}
