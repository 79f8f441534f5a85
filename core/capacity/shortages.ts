import type { Resolution } from '../launch/model.ts';
import { groupBy } from '../order.ts';
import type { CapacityType, Shortage } from './model.ts';
import { quotaOf } from './quotas.ts';

interface Purchase {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly vcpus: number;
  readonly reservationId?: string;
}

/** Gives the test of whether some shortage rules out a purchase by a class with this resolution. */
export function shortageTest(shortages: readonly Shortage[], resolution: Resolution): (purchase: Purchase) => boolean {
  const fullSubnets = new Set(shortages.map(({ subnetId }) => subnetId));
  const openZones = new Set(resolution.subnets.filter(({ id }) => !fullSubnets.has(id)).map(({ zone }) => zone));
  const relevant = shortages.filter(
    ({ subnetId, placementGroupId }) =>
      subnetId === undefined && agrees(placementGroupId, resolution.placementGroup?.id),
  );
  const byType = groupBy(relevant, ({ instanceType }) => instanceType);
  const isShort = (instanceType: string | undefined, purchase: Purchase) =>
    byType.get(instanceType)?.some((shortage) => covers(shortage, purchase)) ?? false;
  return (purchase) =>
    !openZones.has(purchase.zone) || isShort(undefined, purchase) || isShort(purchase.instanceType, purchase);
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
