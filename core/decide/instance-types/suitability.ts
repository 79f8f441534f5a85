import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Labels } from '../../apis/kubernetes/objects.ts';
import { familyOf, type NodeClass } from '../../apis/manifests/node-class.ts';
import type { InstanceRecord } from '../../model/instance-record.ts';
import type { Resolution } from '../../model/resolved-class.ts';
import { imageFor } from './image-family.ts';

/** Why a class cannot launch a type, or undefined if it can. */
export function whyUnsuitable(
  record: InstanceRecord,
  labels: Labels,
  nodeClass: NodeClass,
  { images, placementGroup }: Resolution,
): string | undefined {
  const { connectionTracking, cpuOptions } = nodeClass.spec;
  if (record.InstanceType.startsWith('a1.') && familyOf(nodeClass) === 'AL2023') return 'AL2023 does not run on a1';
  if (labels[LABEL.os] === undefined) return 'Windows does not run on arm64';
  // A plan that chose such a type could never launch, and would be made again on each pass.
  if (!imageFor(images, labels)) return 'none of the images that amiSelectorTerms select boots on it';
  if (connectionTracking && record.Hypervisor !== 'nitro') return 'connectionTracking needs the Nitro hypervisor';
  if (placementGroup && !record.PlacementGroupInfo?.SupportedStrategies.includes(placementGroup.strategy)) {
    return `it cannot join a ${placementGroup.strategy} placement group`;
  }
  const nests = record.ProcessorInfo.SupportedFeatures?.includes('nested-virtualization');
  if (cpuOptions?.nestedVirtualization === 'enabled' && !nests) return 'it has no nested virtualization';
  return hasInterfaces(record, nodeClass) ? undefined : 'it cannot have the interfaces that networkInterfaces lists';
}

function hasInterfaces({ NetworkInfo: network }: InstanceRecord, { spec }: NodeClass): boolean {
  const wanted = spec.networkInterfaces;
  if (!wanted?.length) return true;
  const cards = network.NetworkCards ?? [{ ...network, NetworkCardIndex: 0 }];
  const efaCount = wanted.filter(({ interfaceType }) => interfaceType === 'efa-only').length;
  return (
    network.EnaSupport !== 'unsupported' &&
    efaCount <= (network.EfaInfo?.MaximumEfaInterfaces ?? 0) &&
    wanted.every(({ networkCardIndex, deviceIndex }) =>
      cards.some((card) => card.NetworkCardIndex === networkCardIndex && deviceIndex < card.MaximumNetworkInterfaces),
    )
  );
}
