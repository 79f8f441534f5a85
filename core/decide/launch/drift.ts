/** Whether a node has drifted from its EC2NodeClass. */

import { isTrue } from '../../apis/kubernetes/conditions.ts';
import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Labels } from '../../apis/kubernetes/objects.ts';
import type { ResolvedClass } from '../../model/resolved-class.ts';
import { imageFor } from '../instance-types/image-family.ts';

/** What a node was launched with. A fact that is not known is left out, and is never a reason for drift. */
interface LaunchFacts {
  /** The claim's, with those of its instance type. */
  readonly labels: Labels;
  readonly imageId?: string;
  readonly subnetId?: string;
  readonly securityGroupIds?: readonly string[];
  readonly reservationId?: string;
  /** Only if it was made under the current hash version. */
  readonly classHash?: string;
}

interface Drift {
  readonly reason: string;
  readonly message: string;
}

/** Each gives a message if the node has drifted. They are in Karpenter's order. */
const CHECKS: Readonly<Record<string, (facts: LaunchFacts, resolved: ResolvedClass) => string | undefined>> = {
  NodeClassDrift: ({ classHash }, { name, hash }) =>
    classHash && classHash !== hash ? `EC2NodeClass ${name} has changed since the node was launched` : undefined,

  AMIDrift: ({ imageId, labels }, { resolution }) => {
    const wanted = imageFor(resolution.images, labels)?.id;
    return imageId && wanted && wanted !== imageId
      ? `the node runs ${imageId}, and its class now selects ${wanted}`
      : undefined;
  },

  SecurityGroupDrift: ({ securityGroupIds = [] }, { resolution }) => {
    const has = listIds(securityGroupIds);
    const wanted = listIds(resolution.securityGroups.map(({ id }) => id));
    return has && wanted && has !== wanted ? `the node is in ${has}, and its class now selects ${wanted}` : undefined;
  },

  SubnetDrift: ({ subnetId }, { resolution: { subnets } }) =>
    subnetId && !subnets.some(({ id }) => id === subnetId) ? `its class no longer selects ${subnetId}` : undefined,

  // A node that has been relabelled on-demand has outlived its reservation, which is no reason to replace it.
  CapacityReservationDrift: ({ reservationId, labels }, { resolution: { reservations, conditions } }) =>
    reservationId &&
    labels[LABEL.capacityType] === 'reserved' &&
    isTrue(conditions, 'CapacityReservationsReady') &&
    !reservations.some(({ id }) => id === reservationId)
      ? `its class no longer selects ${reservationId}`
      : undefined,

  PlacementGroupDrift: ({ labels }, { resolution }) => {
    const has = labels[LABEL.placementGroupId];
    const wanted = resolution.placementGroup?.id;
    return has && has !== wanted
      ? `the node is in ${has}, and its class now selects ${wanted ?? 'no placement group'}`
      : undefined;
  },
};

/** The first way in which a node differs from what its class would launch now. */
export function classDrift(facts: LaunchFacts, resolved: ResolvedClass): Drift | undefined {
  // A class that is not ready may have resolved only in part, and could not launch the replacement anyway.
  if (resolved.deleting || !isTrue(resolved.resolution.conditions, 'Ready')) return undefined;
  for (const [reason, check] of Object.entries(CHECKS)) {
    const message = check(facts, resolved);
    if (message) return { reason, message };
  }
  return undefined;
}

function listIds(ids: readonly string[]): string {
  return [...new Set(ids)].sort().join(', ');
}
