/** Claims that the planner must count as nodes, though the snapshot does not show them as they will be. */

import type { Node } from '../cluster/model.ts';
import { SECOND_MS } from '../kubernetes/duration.ts';
import { LABEL, TAINT } from '../kubernetes/names.ts';
import { withoutZeros } from '../kubernetes/resources.ts';
import { hasTaint, isEphemeralTaint } from '../kubernetes/taints.ts';
import type { InFlightNode } from '../scheduling/model.ts';
import { type Claim, isLeaving } from '../state/claim.ts';
import type { Facts } from './facts.ts';
import type { FleetView } from './fleet-view.ts';

/** kube-scheduler backs off from a pod for up to 10 s, and the snapshot then has to show the binding. */
const BINDING_MS = 30 * SECOND_MS;

export function inFlightNodes({ claims, snapshot }: Facts, { nodeOf, leaving }: FleetView): InFlightNode[] {
  const leavingClaims = new Set(claims.filter(isLeaving).map(({ name }) => name));
  const awaitsPods = (claim: Claim, node: Node): boolean =>
    node.labels[LABEL.initialized] !== 'true' ||
    hasTaint(node.taints, TAINT.reserved) ||
    (claim.planned.length > 0 && snapshot.currentAt < (claim.openedAt ?? Number.POSITIVE_INFINITY) + BINDING_MS) ||
    claim.replaces.some((name) => leavingClaims.has(name));
  return claims.flatMap((claim) => {
    const node = nodeOf.get(claim.name);
    if (isLeaving(claim) || (node && (leaving.has(node.name) || !awaitsPods(claim, node)))) return [];
    return [describe(claim, node)];
  });
}

function describe({ name, labels, spec, instance, planned }: Claim, node: Node | undefined): InFlightNode {
  const initialized = node?.labels[LABEL.initialized] === 'true';
  const lasting = (node?.taints ?? []).filter(
    (taint) =>
      taint.key !== TAINT.reserved.key &&
      (initialized || !(isEphemeralTaint(taint) || hasTaint(spec.startupTaints, taint))),
  );
  return {
    claimName: name,
    nodeName: node?.name,
    launched: instance !== undefined,
    labels: { ...node?.labels, ...labels, [LABEL.registered]: 'true', [LABEL.initialized]: 'true' },
    taints: node?.labels[LABEL.registered] === 'true' ? lasting : spec.taints,
    // Until a device plugin runs, its resource reads as 0.
    allocatable: initialized
      ? node.allocatable
      : { ...instance?.allocatable, ...withoutZeros(node?.allocatable ?? {}) },
    planned,
  };
}
