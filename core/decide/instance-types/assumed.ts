import type { NodeClass } from '../../apis/manifests/node-class.ts';
import { type Catalog, zonesOf } from '../../model/catalog.ts';
import type { Resolution } from '../../model/resolved-class.ts';

/** The free addresses of a /16, the largest subnet. */
const FREE_ADDRESSES = 65_531;

/**
 * What a class is taken to resolve to when there is no account to ask: a subnet in each of the catalog's zones,
 * an image that boots on every type, and no reservation or placement group.
 */
export function assumedResolution(catalog: Catalog, nodeClass: NodeClass): Resolution {
  return {
    subnets: zonesOf(catalog).map((zone, index) => ({
      id: `subnet-${zone}`,
      zone,
      zoneId: `${abbreviate(catalog.region)}-az${index + 1}`,
      freeAddresses: FREE_ADDRESSES,
    })),
    securityGroups: [{ id: 'sg-assumed', name: 'assumed' }],
    images: [{ id: 'ami-assumed', name: 'assumed', deprecated: false, requirements: [] }],
    instanceProfile: nodeClass.spec.instanceProfile ?? nodeClass.spec.role,
    reservations: [],
    conditions: [{ type: 'Ready', status: 'True', reason: 'Ready' }],
  };
}

/** As zone IDs do: `us-east-1` is `use1`, and `ap-southeast-2` is `apse2`. */
function abbreviate(region: string): string {
  return region.replace(/gov|north|south|east|west|central/g, (word) => word.charAt(0)).replaceAll('-', '');
}
