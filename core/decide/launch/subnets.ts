/** Chooses the subnet for a launch in each zone. */

import { compareText, firstOfEach, groupBy } from '../../base/collections.ts';
import { digest } from '../../base/digest.ts';
import type { ClusterAccess, Subnet } from '../../model/resolved-class.ts';
import type { LaunchCandidate } from './candidates.ts';
import type { LaunchOrder } from './launch-order.ts';

/**
 * A node takes its pods' addresses as it fills, so even the largest needs no more than this many free in its subnet.
 */
const MAX_ADDRESSES_WANTED = 64;

export function isIpv6({ dnsAddress, serviceCidr }: ClusterAccess): boolean {
  return (dnsAddress ?? serviceCidr ?? '').includes(':');
}

/** The class's subnets, but for those that EC2 lately found full. */
export function usableSubnets({ resolved, shortages }: LaunchOrder): Subnet[] {
  const full = new Set(shortages.flatMap(({ subnetId, instanceType }) => (instanceType ? [] : [subnetId])));
  return resolved.resolution.subnets.filter(({ id }) => !full.has(id));
}

/** Gives a function from a candidate to its zone's subnet, or to another there if EC2 has denied it in that one. */
export function subnetFinder(
  order: LaunchOrder,
  zones: ReadonlySet<string>,
  pods: number,
): (candidate: LaunchCandidate) => string | undefined {
  const usual = chooseSubnets(order, zones, pods);
  const byType = groupBy(order.shortages, ({ instanceType }) => instanceType);
  return ({ type, zone, capacityType }) => {
    const denied = (byType.get(type.name) ?? [])
      .filter((shortage) => shortage.capacityType === capacityType)
      .map(({ subnetId }) => subnetId);
    const subnetId = usual.get(zone);
    if (subnetId === undefined || !denied.includes(subnetId)) return subnetId;
    return chooseSubnets(order, new Set([zone]), pods, denied).get(zone);
  };
}

/**
 * A subnet ID for each of these zones that has room for a node with this many pods.
 * If none has, each zone's emptiest is tried anyway: the counts are up to a minute old, and EC2 has the last word.
 */
export function chooseSubnets(
  order: LaunchOrder,
  zones: ReadonlySet<string>,
  pods: number,
  except: readonly (string | undefined)[] = [],
): Map<string, string> {
  const wanted = isIpv6(order.resolved.access) ? 1 : Math.min(pods, MAX_ADDRESSES_WANTED);
  const subnets = usableSubnets(order).filter(({ id, zone }) => zones.has(zone) && !except.includes(id));
  const roomy = subnets.filter(({ freeAddresses }) => freeAddresses >= Math.max(1, wanted));
  const ranked =
    roomy.length > 0
      ? roomy.toSorted((a, b) => rendezvousScore(order.claimName, a) - rendezvousScore(order.claimName, b))
      : subnets.toSorted((a, b) => b.freeAddresses - a.freeAddresses || compareText(a.id, b.id));
  return new Map(firstOfEach(ranked, ({ zone }) => zone).map(({ zone, id }) => [zone, id]));
}

/**
 * Weighted rendezvous hashing: the lowest score wins, which a subnet does in proportion to its free addresses. Launches
 * run side by side and cannot count each other, so "the emptiest" would send a whole burst to one subnet.
 */
function rendezvousScore(claimName: string, { id, freeAddresses }: Subnet): number {
  const uniform = (Number.parseInt(digest([claimName, id]).slice(0, 8), 16) + 1) / 2 ** 32;
  return -Math.log(uniform) / freeAddresses;
}
