/** Subnets, security groups, reservations and the placement group, from their selectors. */

import type { NodeClass } from '../../apis/manifests/node-class.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { PlacementGroup, Reservation, SecurityGroup, Subnet } from '../../model/resolved-class.ts';
import type { Account, ResourceQuery } from '../../ports/account.ts';
import { type Finding, uniqueById } from './finding.ts';

type Spec = NodeClass['spec'];

/** EC2 starts to take a capacity block's instances back 30 minutes before its end, and a drain needs a head start. */
const BLOCK_EXPIRY_LEAD_MS = 40 * MINUTE_MS;

export async function resolveSubnets(account: Account, spec: Spec): Promise<Finding<readonly Subnet[]>> {
  const queries = queriesOf(spec.subnetSelectorTerms, ({ tags }) => ({ tags }));
  const value = uniqueById(await Promise.all(queries.map((query) => account.findSubnets(query))));
  const message = 'spec.subnetSelectorTerms: no subnet matches. Fix: tag the subnets to match, or correct the terms.';
  return value.length > 0 ? { value } : { value, fault: { reason: 'SubnetsNotFound', message } };
}

export async function resolveSecurityGroups(account: Account, spec: Spec): Promise<Finding<readonly SecurityGroup[]>> {
  const queries = queriesOf(spec.securityGroupSelectorTerms, ({ name, tags }) => (name ? { name } : { tags }));
  const value = uniqueById(await Promise.all(queries.map((query) => account.findSecurityGroups(query))));
  const message =
    'spec.securityGroupSelectorTerms: no security group matches. Fix: tag the groups to match, or correct the terms.';
  return value.length > 0 ? { value } : { value, fault: { reason: 'SecurityGroupsNotFound', message } };
}

/** Matching none is no fault: reservations end, and the class then launches other capacity. */
export async function resolveReservations(
  account: Account,
  spec: Spec,
  now: number,
): Promise<Finding<readonly Reservation[]>> {
  const queries = queriesOf(
    spec.capacityReservationSelectorTerms ?? [],
    ({ tags, ownerID, instanceMatchCriteria }) => ({
      tags,
      ownerId: ownerID,
      matchCriteria: instanceMatchCriteria,
    }),
  );
  const records = uniqueById(await Promise.all(queries.map((query) => account.findReservations(query))));
  const value = records.map((record): Reservation => {
    const isEnding =
      record.type === 'capacity-block' && now >= (record.endsAt ?? Number.POSITIVE_INFINITY) - BLOCK_EXPIRY_LEAD_MS;
    return { ...record, state: isEnding ? 'expiring' : 'active' };
  });
  return { value };
}

export async function resolvePlacementGroup(
  account: Account,
  { placementGroupSelector: selector }: Spec,
): Promise<Finding<PlacementGroup | undefined>> {
  const value = selector && (await account.findPlacementGroup(selector));
  if (value || !selector) return { value };
  const message = `spec.placementGroupSelector: no placement group ${selector.name ?? selector.id} is available. Fix: create it, or correct the selector.`;
  return { value, fault: { reason: 'PlacementGroupNotFound', message } };
}

/** One query for all the IDs, and one for each other term. An ID outranks whatever else its term has. */
function queriesOf<Term extends { readonly id?: string }, Query extends ResourceQuery>(
  terms: readonly Term[],
  queryOf: (term: Term) => Query,
): (Query | ResourceQuery)[] {
  const ids = terms.flatMap(({ id }) => id || []);
  return [...(ids.length > 0 ? [{ ids }] : []), ...terms.filter(({ id }) => !id).map(queryOf)];
}
