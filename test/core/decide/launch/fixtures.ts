import { readNodeClass } from '../../../../core/apis/manifests/node-class.ts';
import { describeProblems } from '../../../../core/apis/manifests/reading.ts';
import { bundledCatalog } from '../../../../core/decide/instance-types/bundled.ts';
import { instanceTypesFor } from '../../../../core/decide/instance-types/instance-types.ts';
import { readSettings } from '../../../../core/model/settings.ts';

export const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
export const ACCESS = {
  name: 'shop',
  endpoint: 'https://shop.example',
  certificateAuthority: 'Q0E=',
  serviceCidr: '10.100.0.0/16',
  version: '1.34',
  dnsAddress: '10.100.0.10',
};

export const settingsWith = (variables = {}) =>
  readSettings({ CLUSTER_NAME: 'shop', DEPLOYMENT_ID: 'd-1', AWS_REGION: 'us-east-1', ...variables });

export function classObject(spec = {}, name = 'default') {
  const terms = [{ tags: { 'karpenter.sh/discovery': 'shop' } }];
  const usual = {
    role: 'node-role',
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: terms,
    securityGroupSelectorTerms: terms,
  };
  const object = {
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name },
    spec: { ...usual, ...spec },
  };
  return JSON.parse(JSON.stringify(object));
}

export function image(id, arch) {
  const requirements = [{ key: 'kubernetes.io/arch', operator: 'In', values: [arch] }];
  return { id, name: id, deprecated: false, requirements };
}

export function resolvedClass({ spec = {}, resolution = {}, access = {}, ...rest } = {}) {
  const reading = readNodeClass(classObject(spec));
  if (!reading.ok) throw new Error(describeProblems(reading.problems));
  return {
    name: 'default',
    uid: 'u-1',
    generation: 1,
    deleting: false,
    nodeClass: reading.value,
    access: { ...ACCESS, ...access },
    hash: 'h-1',
    resolvedAt: 0,
    resolution: {
      subnets: ZONES.map((zone) => ({ id: `subnet-${zone.at(-1)}`, zone, zoneId: zone, freeAddresses: 4000 })),
      securityGroups: [{ id: 'sg-1', name: 'nodes' }],
      images: [image('ami-x86', 'amd64'), image('ami-arm', 'arm64')],
      instanceProfile: 'profile',
      reservations: [],
      conditions: ['CapacityReservationsReady', 'Ready'].map((type) => ({ type, status: 'True' })),
      ...resolution,
    },
    ...rest,
  };
}

export function reservation(id, instanceType, more = {}) {
  const usual = { zone: 'us-east-1a', ownerId: '111122223333', matchCriteria: 'targeted', type: 'default' };
  return { id, instanceType, ...usual, interruptible: false, state: 'active', freeCount: 2, ...more };
}

/** An order for these types of the bundled catalog. Its options were planned before the shortages were known. */
export function order({
  types = ['m5.large', 'm6g.large'],
  capacityTypes = ['spot', 'on-demand'],
  resolved = resolvedClass(),
  shortages = [],
  settings = settingsWith(),
  ...rest
} = {}) {
  const { nodeClass, resolution } = resolved;
  const typesUnder = (shortages) =>
    instanceTypesFor({ catalog: bundledCatalog(), nodeClass, resolution, shortages, learned: [], settings });
  const planned = typesUnder([]);
  const options = types.map((instanceType) => {
    const { offerings } = planned.find(({ name }) => name === instanceType);
    const choices = offerings
      .filter(({ capacityType }) => capacityTypes.includes(capacityType))
      .map(({ zone, capacityType, price, reservation }) => ({
        zone,
        capacityType,
        price,
        reservationId: reservation?.id,
      }));
    const distinct = [...new Map(choices.map((choice) => [JSON.stringify(choice), choice])).values()];
    return { instanceType, offerings: distinct.sort((a, b) => a.price - b.price) };
  });
  return {
    claimName: 'general-abcde',
    clientToken: 'token-1',
    nodePool: 'general',
    labels: { 'karpenter.sh/nodepool': 'general' },
    taints: [],
    startupTaints: [],
    requirements: [],
    requests: { cpu: 1000 },
    options,
    minValuesRelaxed: false,
    resolved,
    instanceTypes: typesUnder(shortages),
    shortages,
    avoid: [],
    settings,
    ...rest,
  };
}
