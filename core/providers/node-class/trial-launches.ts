/** The launches that a class's pools could make, for its dry run to try. */

import { LABEL, WELL_KNOWN_LABELS } from '../../apis/kubernetes/names.ts';
import type { Requirement } from '../../apis/kubernetes/objects.ts';
import { allowsValue, labelValue } from '../../apis/kubernetes/selectors.ts';
import type { NodePool } from '../../apis/manifests/node-pool.ts';
import { compareText, groupBy } from '../../base/collections.ts';
import { imageFor } from '../../decide/instance-types/image-family.ts';
import { poolRequirementsOf } from '../../decide/lint/pool-requirements.ts';
import type { InstanceType, Offering } from '../../model/instance-type.ts';
import type { Image, Reservation, Resolution, Subnet } from '../../model/resolved-class.ts';

/** Stands in for the claim's name, and the pool's where there is none, since the IAM policy wants those tags. */
export const TRIAL_NAME = 'tenon-validation';

/** All that an account's policy can tell launches of one class apart by. */
export interface TrialLaunch {
  readonly nodePool: string;
  readonly instanceType: string;
  readonly image: Image;
  readonly subnet: Subnet;
  readonly capacityType: Offering['capacityType'];
  readonly tenancy: string;
  readonly reservation?: Reservation;
}

interface PoolTerms {
  readonly name: string;
  readonly requirements: readonly Requirement[];
}

/** A class that no pool uses yet is tried as if for one that allows anything. */
export function poolTermsOf(pools: readonly NodePool[]): PoolTerms[] {
  if (pools.length === 0) return [{ name: TRIAL_NAME, requirements: [] }];
  return pools
    .map((pool) => ({ name: pool.metadata.name, requirements: poolRequirementsOf(pool) }))
    .sort((a, b) => compareText(a.name, b.name));
}

/** Every one, in a fixed order in which neighbours differ, so that a search soon meets one that a policy allows. */
export function trialLaunches(
  pools: readonly PoolTerms[],
  types: readonly InstanceType[],
  resolution: Resolution,
): TrialLaunch[] {
  const bySize = types.toSorted((a, b) => (a.capacity.cpu ?? 0) - (b.capacity.cpu ?? 0) || compareText(a.name, b.name));
  const all = pools.flatMap((pool) => bySize.flatMap((type) => launchesOf(pool, type, resolution)));
  const settings = groupBy(all, (one) => [one.nodePool, one.capacityType, one.tenancy, one.subnet.id].join());
  // Each setting starts at another type, and they take turns.
  return [...settings.values()]
    .flatMap((launches, offset) =>
      launches.map((launch, index) => ({ launch, turn: (index + offset * (launches.length - 1)) % launches.length })),
    )
    .sort((a, b) => a.turn - b.turn)
    .map(({ launch }) => launch);
}

function launchesOf({ name, requirements }: PoolTerms, type: InstanceType, resolution: Resolution): TrialLaunch[] {
  const image = imageFor(resolution.images, type.labels);
  if (!image || type.unsuitable) return [];
  const offerings = [...type.offerings, ...(type.unpriced ?? [])].filter(({ labels }) =>
    requirements.every((requirement) => {
      const value = labelValue(labels, requirement.key) ?? labelValue(type.labels, requirement.key);
      return !isOfMachine(requirement.key) || allowsValue(requirement, value);
    }),
  );
  return offerings.flatMap(({ zone, capacityType, reservation: reserved }) => {
    const reservation = resolution.reservations.find(({ id }) => id === reserved?.id);
    const shared = { nodePool: name, instanceType: type.name, image, capacityType, reservation };
    const subnets = resolution.subnets.filter((subnet) => subnet.zone === zone);
    return subnets.flatMap((subnet) => tenanciesOf(requirements).map((tenancy) => ({ ...shared, subnet, tenancy })));
  });
}

/** The type or the offering settles it. Other labels are the pool's to give. */
function isOfMachine(key: string): boolean {
  return WELL_KNOWN_LABELS.has(key) && ![LABEL.tenancy, LABEL.nodePool, LABEL.nodeClass].some((own) => own === key);
}

function tenanciesOf(requirements: readonly Requirement[]): string[] {
  const own = requirements.filter(({ key }) => key === LABEL.tenancy);
  if (own.length === 0) return ['default'];
  return ['default', 'dedicated'].filter((tenancy) => own.every((each) => allowsValue(each, tenancy)));
}
