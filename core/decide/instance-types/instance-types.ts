/** Combines the catalog and an EC2NodeClass into the instance types that the planner chooses among. */

import type { Resources } from '../../apis/kubernetes/resources.ts';
import type { NodeClass } from '../../apis/manifests/node-class.ts';
import type { Catalog } from '../../model/catalog.ts';
import { architectureOf } from '../../model/instance-record.ts';
import type { InstanceType, LearnedSize, Shortage } from '../../model/instance-type.ts';
import type { Resolution } from '../../model/resolved-class.ts';
import type { Settings } from '../../model/settings.ts';
import { attachmentsUnder } from './attachments.ts';
import { traitsOf } from './image-family.ts';
import { labelsOf } from './labels.ts';
import { offeringsUnder } from './offerings.ts';
import { allocatableUnder } from './overhead.ts';
import { capacityUnder, type SizeSettings } from './size.ts';
import { whyUnsuitable } from './suitability.ts';

interface InstanceTypesInput {
  readonly catalog: Catalog;
  readonly nodeClass: NodeClass;
  readonly resolution: Resolution;
  /** Only those that have not expired. */
  readonly shortages: readonly Shortage[];
  readonly learned: readonly LearnedSize[];
  readonly settings: SizeSettings & Pick<Settings, 'featureGates'>;
}

/**
 * The resources to learn from a real node. Device plugins report late, so a young node's other resources prove nothing.
 */
const KUBELET_RESOURCE = /^(cpu|memory|pods|ephemeral-storage|hugepages-.+)$/;

/** Every type of the catalog, in its order, as this class would launch it. */
export function instanceTypesFor(input: InstanceTypesInput): InstanceType[] {
  const { catalog, nodeClass, resolution, shortages, settings } = input;
  const traits = traitsOf(nodeClass);
  const capacityOf = capacityUnder(nodeClass, settings);
  const allocatableOf = allocatableUnder(nodeClass);
  const attachmentsOf = attachmentsUnder(nodeClass);
  const reservations = settings.featureGates.ReservedCapacity ? resolution.reservations : [];
  const offeringsOf = offeringsUnder(catalog, { ...resolution, reservations }, shortages);
  const learned = new Map(input.learned.map((size) => [size.instanceType, size]));

  return catalog.instanceTypes.filter(architectureOf).map((record) => {
    const name = record.InstanceType;
    const labels = labelsOf(record, catalog.region, traits);
    const capacity = capacityOf(record);
    const unsuitable = whyUnsuitable(record, labels, nodeClass, resolution);
    return {
      name,
      labels,
      capacity: corrected(capacity, learned.get(name)?.capacity),
      allocatable: corrected(allocatableOf(record, capacity), learned.get(name)?.allocatable),
      ebsAttachments: attachmentsOf(record),
      ...offeringsOf(record, unsuitable === undefined),
      ...(unsuitable && { unsuitable }),
    };
  });
}

function corrected(estimate: Resources, reported: Resources | undefined): Resources {
  if (!reported) return estimate;
  const trusted = Object.entries(reported).filter(([name, amount]) => KUBELET_RESOURCE.test(name) && amount > 0);
  return { ...estimate, ...Object.fromEntries(trusted) };
}
