/** The ways in which one EC2NodeClass can buy each type. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Labels } from '../../apis/kubernetes/objects.ts';
import { groupBy } from '../../base/collections.ts';
import { type Catalog, type CatalogOffering, zonesOf } from '../../model/catalog.ts';
import type { InstanceRecord } from '../../model/instance-record.ts';
import type { CapacityType, InstanceType, Offering, Shortage, UnpricedOffering } from '../../model/instance-type.ts';
import type { Price } from '../../model/price.ts';
import type { PlacementGroup, Reservation, Resolution } from '../../model/resolved-class.ts';
import { computePrice, withPrice } from './price.ts';
import { shortageTest } from './shortages.ts';

type Offerings = Pick<InstanceType, 'offerings' | 'unpriced'>;

/** Reads the class's resolution once, and gives the function to call for each type. */
export function offeringsUnder(
  catalog: Catalog,
  resolution: Resolution,
  shortages: readonly Shortage[],
): (record: InstanceRecord, suitable: boolean) => Offerings {
  const zones = zoneLabels(resolution);
  const listed = groupBy(listedIn(catalog, [...zones.keys()]), ({ instanceType }) => instanceType);
  const reservations = groupBy(resolution.reservations, ({ instanceType }) => instanceType);
  const isShort = shortageTest(shortages, resolution);

  return ({ InstanceType: instanceType, VCpuInfo: { DefaultVCpus: vcpus } }, suitable) => {
    const offerings: Offering[] = [];
    const unpriced: UnpricedOffering[] = [];
    const add = (offering: UnpricedOffering, price: Price | undefined): void => {
      if (price) offerings.push(withPrice(offering, price));
      else unpriced.push(offering);
    };
    for (const { zone, capacityType, price: list } of listed.get(instanceType) ?? []) {
      const price = computePrice({ list, capacityType });
      const available = suitable && !isShort({ instanceType, zone, capacityType, vcpus });
      for (const labels of zones.get(zone)?.[capacityType] ?? []) add({ zone, capacityType, labels, available }, price);
    }
    for (const reservation of reservations.get(instanceType) ?? []) {
      const { id, zone, freeCount, state } = reservation;
      const short = isShort({ instanceType, zone, capacityType: 'reserved', vcpus, reservationId: id });
      const available = suitable && !short && freeCount > 0 && state === 'active';
      const price = computePrice({
        list: listPrice(listed.get(instanceType) ?? [], catalog),
        capacityType: 'reserved',
      });
      for (const inZone of zones.get(zone)?.reserved ?? []) {
        const labels = { ...inZone, ...reservationLabels(reservation) };
        add({ zone, capacityType: 'reserved', labels, available, reservation: { id, freeCount } }, price);
      }
    }
    return unpriced.length > 0 ? { offerings, unpriced } : { offerings };
  };
}

/** The bundled table is the same in each zone, so one of its zones stands for any of the class's. */
function listedIn(catalog: Catalog, zones: readonly string[]): readonly CatalogOffering[] {
  if (!catalog.bundled) return catalog.offerings;
  const [sample] = zonesOf(catalog);
  const inSample = catalog.offerings.filter(({ zone }) => zone === sample);
  return zones.flatMap((zone) => inSample.map((offering) => ({ ...offering, zone })));
}

/** Types sold only as capacity blocks have no list price. They rank with the dearest type, not as free. */
function listPrice(ofType: readonly CatalogOffering[], catalog: Catalog): number {
  const known = ofType.find(({ capacityType, price }) => capacityType === 'on-demand' && price !== undefined);
  return known?.price ?? catalog.offerings.reduce((dearest, { price = 0 }) => Math.max(dearest, price), 1);
}

/** For each zone with a subnet, a set of labels for each placement. All types share these objects. */
function zoneLabels({ subnets, placementGroup }: Resolution): Map<string, Record<CapacityType, Labels[]>> {
  const placements = placementLabels(placementGroup);
  return new Map(
    subnets.map(({ zone, zoneId }) => {
      const boughtAs = (capacityType: CapacityType) =>
        placements.map((placement) => ({
          [LABEL.zone]: zone,
          [LABEL.zoneId]: zoneId,
          [LABEL.capacityType]: capacityType,
          ...placement,
        }));
      return [zone, { reserved: boughtAs('reserved'), spot: boughtAs('spot'), 'on-demand': boughtAs('on-demand') }];
    }),
  );
}

function placementLabels(group: PlacementGroup | undefined): Labels[] {
  if (!group) return [{}];
  const inGroup = { [LABEL.placementGroupId]: group.id };
  if (group.strategy !== 'partition' || !group.partitionCount) return [inGroup];
  return Array.from({ length: group.partitionCount }, (_, index) => ({
    ...inGroup,
    [LABEL.placementGroupPartition]: String(index + 1),
  }));
}

function reservationLabels({ id, type, interruptible }: Reservation): Labels {
  return {
    [LABEL.reservationId]: id,
    [LABEL.reservationType]: type,
    [LABEL.reservationInterruptible]: String(interruptible),
  };
}
