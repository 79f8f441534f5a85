import { digest } from '../digest.ts';
import { compareText } from '../order.ts';
import type { Candidate } from './candidates.ts';
import type { LaunchOrder } from './launch-order.ts';
import type { ClusterAccess, Subnet } from './model.ts';

/** A node takes its pods' addresses as it fills, so even the largest is not held to more than this up front. */
const MAX_ADDRESSES_WANTED = 64;

export function isIpv6({ dnsAddress, serviceCidr }: ClusterAccess): boolean {
  return (dnsAddress ?? serviceCidr ?? '').includes(':');
}

/** The class's subnets, but for those that EC2 lately found full. */
export function usableSubnets({ resolved, shortages }: LaunchOrder): Subnet[] {
  const full = new Set(shortages.flatMap(({ subnetId, instanceType }) => (instanceType ? [] : [subnetId])));
  return resolved.resolution.subnets.filter(({ id }) => !full.has(id));
}

/**
 * Gives a candidate's subnet: one in its zone that has room for a node with this many pods, and where it is not denied.
 * If no candidate has such a subnet, each zone's emptiest is tried anyway: the counts are up to a minute old, and EC2 has the last word.
 */
export function chooseSubnets(
  order: LaunchOrder,
  candidates: readonly Candidate[],
  pods: number,
): (candidate: Candidate) => string | undefined {
  const wanted = isIpv6(order.resolved.access) ? 1 : Math.min(pods, MAX_ADDRESSES_WANTED);
  const denied = new Set(order.shortages.map((each) => `${each.capacityType} ${each.instanceType} ${each.subnetId}`));
  const suits = ({ type, zone, capacityType }: Candidate, subnet: Subnet): boolean =>
    subnet.zone === zone && !denied.has(`${capacityType} ${type.name} ${subnet.id}`);
  const subnets = usableSubnets(order).filter((subnet) => candidates.some((candidate) => suits(candidate, subnet)));
  const roomy = subnets.filter(({ freeAddresses }) => freeAddresses >= Math.max(1, wanted));
  const ranked =
    roomy.length > 0
      ? roomy.toSorted((a, b) => lot(order.claimName, a) - lot(order.claimName, b))
      : subnets.toSorted((a, b) => b.freeAddresses - a.freeAddresses || compareText(a.id, b.id));
  return (candidate) => ranked.find((subnet) => suits(candidate, subnet))?.id;
}

/**
 * Weighted rendezvous hashing: the lowest lot wins, which a subnet does in proportion to its free addresses.
 * Launches run side by side and cannot count each other, so "the emptiest" would send a whole burst to one subnet.
 */
function lot(claimName: string, { id, freeAddresses }: Subnet): number {
  const uniform = (Number.parseInt(digest([claimName, id]).slice(0, 8), 16) + 1) / 2 ** 32;
  return -Math.log(uniform) / freeAddresses;
}
