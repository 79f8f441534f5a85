import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Labels, Requirement } from '../../apis/kubernetes/objects.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import { meetsRequirements } from '../scheduling/requirements.ts';

const OFFERING_KEYS: readonly string[] = [LABEL.zone, LABEL.capacityType];

/**
 * The labels that a claim's node will have, whichever of its offerings is launched. A claim that is pinned to a zone
 * must count in that zone before it launches, or the next pass would plan a spread as if the zone were empty.
 */
export function guaranteedLabels(requirements: readonly Requirement[], instanceTypes: readonly InstanceType[]): Labels {
  const onType = requirements.filter(({ key }) => key === LABEL.instanceType);
  const onOffering = requirements.filter(({ key }) => OFFERING_KEYS.includes(key));
  const types = instanceTypes.filter(({ labels }) => meetsRequirements(labels, onType));
  const offerings = types.flatMap((type) =>
    type.offerings.filter(({ labels }) => meetsRequirements(labels, onOffering)),
  );
  return { ...sharedLabels(types), ...sharedLabels(offerings) };
}

function sharedLabels([first, ...others]: readonly { readonly labels: Labels }[]): Labels {
  const entries = Object.entries(first?.labels ?? {});
  return Object.fromEntries(entries.filter(([key, value]) => others.every(({ labels }) => labels[key] === value)));
}
