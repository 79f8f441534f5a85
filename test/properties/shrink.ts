/** Cuts a failing scenario down to one that a person can read. */

import { planInput } from '../core/decide/checking/build.ts';

const OPTIONAL_PARTS = [
  'affinity',
  'tolerations',
  'nodeSelector',
  'topologySpreadConstraints',
  'initContainers',
  'overhead',
  'priority',
  'volumes',
];

/** `property` gives a fault as text, or nothing. Gives the fault of the smallest scenario that still has one. */
export function smallestFault(scenario, property) {
  const faultIn = ({ objects, pools, more }) => property(planInput(objects, pools, more));
  if (!faultIn(scenario)) return undefined;
  let smallest = scenario;
  for (let next = scenario; next; next = smaller(smallest).find(faultIn)) smallest = next;
  return `${faultIn(smallest)}\n${describe(smallest)}`;
}

function smaller(scenario) {
  const { objects, pools, more } = scenario;
  const hosts = new Set(objects.map(({ spec }) => spec?.nodeName));
  return [
    ...objects.flatMap(({ metadata }, index) =>
      hosts.has(metadata.name) ? [] : { ...scenario, objects: objects.toSpliced(index, 1) },
    ),
    ...pools.map((_, index) => ({ ...scenario, pools: pools.toSpliced(index, 1) })),
    ...(more.inFlight.length > 0 ? [{ ...scenario, more: { ...more, inFlight: [] } }] : []),
    ...objects.flatMap((object, index) =>
      simplerSpecs(object).map((spec) => ({ ...scenario, objects: objects.with(index, { ...object, spec }) })),
    ),
    ...pools.flatMap((pool, index) =>
      pool.instanceTypes.map((_, type) => ({
        ...scenario,
        pools: pools.with(index, { ...pool, instanceTypes: pool.instanceTypes.toSpliced(type, 1) }),
      })),
    ),
  ];
}

function simplerSpecs({ kind, spec }) {
  if (kind !== 'Pod') return [];
  const without = (object, keys) => keys.filter((key) => object[key]).map((key) => ({ ...object, [key]: undefined }));
  const { affinity = {}, topologySpreadConstraints: spreads = [] } = spec;
  return [
    ...without(spec, OPTIONAL_PARTS),
    ...without(affinity, Object.keys(affinity)).map((rest) => ({ ...spec, affinity: rest })),
    ...spreads.map((_, index) => ({ ...spec, topologySpreadConstraints: spreads.toSpliced(index, 1) })),
  ];
}

function describe({ objects, pools, more }) {
  const offered = ({ name, offerings }) =>
    `${name} ${offerings.map(({ zone, capacityType, available }) => `${available ? '' : '!'}${zone}/${capacityType}`).join(' ')}`;
  const parts = [
    ...objects.map(({ kind, metadata: { ownerReferences, ...metadata }, spec, status }) => [
      kind,
      metadata,
      spec,
      status?.allocatable,
    ]),
    ...pools.map(({ manifest, headroom, instanceTypes }) => [
      manifest.metadata.name,
      manifest.spec.template,
      headroom,
      instanceTypes.map(offered),
    ]),
    more,
  ];
  return parts.map((part) => JSON.stringify(part)).join('\n');
}
