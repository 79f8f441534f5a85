/** Which offerings are unavailable for now, because EC2 lately had no capacity for them or denied their launch. */

import type { NodeClass } from '../../apis/manifests/node-class.ts';
import type { NodePool } from '../../apis/manifests/node-pool.ts';
import { groupBy } from '../../base/collections.ts';
import { digest } from '../../base/digest.ts';
import type { CapacityType, Shortage } from '../../model/instance-type.ts';
import type { Resolution } from '../../model/resolved-class.ts';
import { quotaOf } from './quotas.ts';

interface Purchase {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly vcpus: number;
  readonly reservationId?: string;
}

/**
 * Identifies the pool, its template and its class's spec. A denial by EC2 may be due to any of them, so it holds only
 * while they stay the same.
 */
export function launchScope({ metadata, spec }: NodePool, nodeClass: NodeClass): string {
  return `${metadata.name}/${digest([spec.template, nodeClass.spec])}`;
}

/** Leaves out the launches that EC2 denied to other pools, or to this one before it or its class was edited. */
export function shortagesFor(
  shortages: readonly Shortage[],
  pool: NodePool,
  nodeClass: NodeClass,
): readonly Shortage[] {
  if (shortages.every(({ scope }) => scope === undefined)) return shortages;
  const own = launchScope(pool, nodeClass);
  return shortages.filter(({ scope }) => agrees(scope, own));
}

/** Gives the test of whether some shortage rules out a purchase by a class with this resolution. */
export function shortageTest(shortages: readonly Shortage[], resolution: Resolution): (purchase: Purchase) => boolean {
  const subnets = groupBy(resolution.subnets, ({ zone }) => zone);
  const relevant = shortages.filter(({ placementGroupId }) => agrees(placementGroupId, resolution.placementGroup?.id));
  const byType = groupBy(relevant, ({ instanceType }) => instanceType);
  const isShort = (instanceType: string | undefined, purchase: Purchase, subnetId: string) =>
    byType.get(instanceType)?.some((shortage) => agrees(shortage.subnetId, subnetId) && covers(shortage, purchase)) ??
    false;
  return (purchase) =>
    (subnets.get(purchase.zone) ?? []).every(
      ({ id }) => isShort(undefined, purchase, id) || isShort(purchase.instanceType, purchase, id),
    );
}

function covers(shortage: Shortage, { instanceType, zone, capacityType, vcpus, reservationId }: Purchase): boolean {
  return (
    agrees(shortage.zone, zone) &&
    agrees(shortage.capacityType, capacityType) &&
    agrees(shortage.reservationId, reservationId) &&
    vcpus >= (shortage.minVcpus ?? 0) &&
    (shortage.quota === undefined || shortage.quota === quotaOf(instanceType, capacityType))
  );
}

function agrees(named: string | undefined, actual: string | undefined): boolean {
  return named === undefined || named === actual;
}
