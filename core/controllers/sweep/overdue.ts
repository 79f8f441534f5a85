/** The wakes that should have come by now. Any message may be lost, so the sweep sends them again from the state. */

import { FINALIZER, LABEL, TAINT } from '../../apis/kubernetes/names.ts';
import { hasTaint } from '../../apis/kubernetes/taints.ts';
import type { ClusterView } from '../../decide/provisioning/cluster-view.ts';
import type { Claim } from '../../model/claim.ts';
import type { Node } from '../../model/cluster/model.ts';
import type { Facts } from '../../model/facts.ts';
import type { Wake } from '../../ports/runtime.ts';
import { wakeClaim, wakeNode } from '../../store/claims.ts';
import { isOverdue } from '../../store/timers.ts';

export function overdueTimers(claims: readonly Claim[], now: number): Wake[] {
  return claims.filter(({ dueAt }) => isOverdue(dueAt, now)).map(({ name }) => wakeClaim(name));
}

/** For claims, Nodes and NodeClaim objects that the snapshot shows to be out of step with each other. */
export function missedChanges({ snapshot, claims, settings }: Facts, { nodeOf, claimOf }: ClusterView): Wake[] {
  const { claimObjects, nodes, missingKinds } = snapshot.cluster;
  const objects = new Map(claimObjects.map((object) => [object.name, object]));
  const ofClaims = claims.flatMap((claim) => {
    const node = nodeOf.get(claim.name);
    if (claim.deletion) return [];
    if (node?.instanceId && isBehind(claim, node)) return [wakeNode(node.name, node.instanceId)];
    const object = objects.get(claim.name);
    const objectIsOff = object ? object.deletedAt !== undefined : !missingKinds.includes('NodeClaim');
    return objectIsOff || (!node && claim.registeredAt !== undefined) ? [wakeClaim(claim.name)] : [];
  });
  const names = new Set(claims.map(({ name }) => name));
  const strayObjects = claimObjects.filter(
    ({ name, deploymentId }) => deploymentId === settings.deploymentId && !names.has(name),
  );
  const heldNodes = nodes.filter(
    ({ name, deletedAt, finalizers }) =>
      !claimOf.has(name) && deletedAt !== undefined && finalizers.includes(FINALIZER.termination),
  );
  return [
    ...ofClaims,
    ...strayObjects.map(({ name }) => wakeClaim(name)),
    ...heldNodes.flatMap(({ name, instanceId }) => (instanceId ? [wakeNode(name, instanceId)] : [])),
  ];
}

function isBehind({ registeredAt, reserved }: Claim, { labels, taints, deletedAt }: Node): boolean {
  const isUnregistered = registeredAt === undefined || labels[LABEL.registered] !== 'true';
  return isUnregistered || deletedAt !== undefined || (!reserved && hasTaint(taints, TAINT.steering));
}
