/** What a node was made from. A node has drifted when its hash differs from that of its pool or class. */

import { compareText } from '../../base/collections.ts';
import { canonicalJson, digest } from '../../base/digest.ts';
import { durationOrNever } from '../../base/time.ts';
import { ANNOTATION } from '../kubernetes/names.ts';
import { familyOf, type NodeClass } from './node-class.ts';
import type { NodePool } from './node-pool.ts';

/**
 * Hashes are compared only under equal versions, and this is none of Karpenter's. Change it with anything that changes
 * the hash of an unchanged manifest, such as a new default, or every node will be replaced.
 */
export const HASH_VERSION = 'tenon-1';

/** Fields for which `false` or 0 launches another machine than leaving them out does. */
const MEANINGFUL_AT_ZERO: ReadonlySet<string> = new Set([
  'associatePublicIPAddress',
  'deleteOnTermination',
  'encrypted',
]);

/** Requirements are left out: a node drifts only when it stops meeting them. */
export function nodePoolHash({ spec: { template } }: NodePool): string {
  const { taints, startupTaints, nodeClassRef, expireAfter, terminationGracePeriod } = template.spec;
  return digest(
    essence({
      labels: entriesOf(template.metadata?.labels),
      annotations: entriesOf(template.metadata?.annotations),
      taints,
      startupTaints,
      nodeClassRef,
      // By length, since Go clients write `720h` back as `720h0m0s`.
      expireAfter: String(durationOrNever(expireAfter)),
      terminationGracePeriod: String(durationOrNever(terminationGracePeriod)),
    }),
  );
}

/** Selector terms are left out: a node drifts only when they stop matching what it has. */
export function nodeClassHash(nodeClass: NodeClass, certificateAuthority: string): string {
  return digest(
    essence({
      ...nodeClass.spec,
      amiSelectorTerms: undefined,
      subnetSelectorTerms: undefined,
      securityGroupSelectorTerms: undefined,
      capacityReservationSelectorTerms: undefined,
      ipPrefixCount: undefined,
      amiFamily: familyOf(nodeClass),
      tags: entriesOf(nodeClass.spec.tags),
      kubelet: entriesOf(nodeClass.spec.kubelet),
      certificateAuthority,
    }),
  );
}

/**
 * A map's entries as text. Unlike `essence` alone, it keeps an empty label or `cpuCFSQuota: false`, which do reach the
 * node.
 */
function entriesOf(map: Readonly<Record<string, unknown>> = {}): string[] {
  return Object.entries(map).flatMap(([key, value]) => {
    const kept = typeof value === 'object' ? essence(value) : value;
    return kept === undefined ? [] : canonicalJson([key, kept]);
  });
}

/** The value with lists sorted and with empty and zero parts left out, or undefined if nothing remains. */
function essence(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map((item) => canonicalJson(essence(item) ?? null));
    return items.length > 0 ? items.sort(compareText) : undefined;
  }
  if (typeof value !== 'object' || value === null) return value || undefined;
  const fields = Object.entries(value)
    .map(([field, inner]) => [field, MEANINGFUL_AT_ZERO.has(field) ? inner : essence(inner)])
    .filter(([, inner]) => inner !== undefined);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

export function poolAnnotations(pool: NodePool): Record<string, string> {
  return {
    ...pool.spec.template.metadata?.annotations,
    [ANNOTATION.nodePoolHash]: nodePoolHash(pool),
    [ANNOTATION.nodePoolHashVersion]: HASH_VERSION,
  };
}
