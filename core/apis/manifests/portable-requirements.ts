/** Each release of Karpenter's NodeClaim CRD refuses the requirement keys and operators that came after it. */

import { LABEL } from '../kubernetes/names.ts';
import type { Requirement } from '../kubernetes/objects.ts';
import { MAX_REQUIREMENTS } from './requirements.ts';

/** The CRDs match these as plain suffixes of a key's prefix. */
const RESTRICTED_PREFIX = /^[^/]*(kubernetes\.io|k8s\.io|karpenter\.sh|karpenter\.k8s\.aws)(\/|$)/;
const OPEN_PREFIX = /^[^/]*(node\.kubernetes\.io|node-restriction\.kubernetes\.io|kops\.k8s\.io)(\/|$)/;

/** Enough to name a claim's offerings, which settle its other labels. Every CRD since Karpenter 1.1 allows them. */
const PORTABLE_KEYS: readonly string[] = [
  LABEL.nodePool,
  LABEL.nodeClass,
  LABEL.capacityType,
  LABEL.instanceType,
  LABEL.zone,
  LABEL.region,
  LABEL.arch,
  LABEL.os,
];

/** Leaves out the requirement for default tenancy, which holds anyway. */
export function withoutDefaults(requirements: readonly Requirement[]): Requirement[] {
  return requirements.filter(
    ({ key, operator, values }) => !(key === LABEL.tenancy && operator === 'In' && values?.join() === 'default'),
  );
}

/** The requirements that every release of the CRD accepts, well-known keys first. */
export function portableRequirements(requirements: readonly Requirement[]): Requirement[] {
  const known = requirements.filter(({ key }) => PORTABLE_KEYS.includes(key));
  const custom = requirements.filter(
    ({ key }) => !PORTABLE_KEYS.includes(key) && (!RESTRICTED_PREFIX.test(key) || OPEN_PREFIX.test(key)),
  );
  return [...known, ...custom].map(withStrictComparison).slice(0, MAX_REQUIREMENTS);
}

function withStrictComparison(requirement: Requirement): Requirement {
  const { key, operator, values = [] } = requirement;
  const bound = Number(values[0]);
  if (operator === 'Lte') return { ...requirement, operator: 'Lt', values: [String(bound + 1)] };
  if (operator !== 'Gte') return requirement;
  // A bound may not be negative.
  return bound > 0 ? { ...requirement, operator: 'Gt', values: [String(bound - 1)] } : { key, operator: 'Exists' };
}
