/** Small random clusters that between them use every scheduling constraint. */

import { LABEL } from '../../core/apis/kubernetes/names.ts';
import { between, seededRandom } from '../../sim/random.ts';
import {
  attachLimit,
  boundClaim,
  CPU,
  daemonSet,
  FAMILY,
  instanceType,
  need,
  node,
  offering,
  onNodes,
  pod,
  pool,
  required,
  spread,
  term,
  unboundClaim,
  ZONES,
} from '../core/decide/checking/build.ts';

const { zone: ZONE, hostname: HOST, capacityType: CAPACITY_TYPE } = LABEL;
const APPS = ['web', 'api', 'db', 'job'];
const TEAMS = ['red', 'blue'];
const GPU = 'nvidia.com/gpu';

function diceFor(seed) {
  const random = seededRandom(seed);
  const int = (least, most) => between(random, [least, most]);
  const pick = (values) => values[int(0, values.length - 1)];
  return {
    int,
    pick,
    chance: (share) => random() < share,
    maybe: (share, make) => (random() < share ? make() : undefined),
    times: (least, most, make) => Array.from({ length: int(least, most) }, (_, index) => make(index)),
    some: (values) => [...new Set([pick(values), pick(values)])],
  };
}

function randomTypes({ int, chance }) {
  const sizes = { 'm.2': 2, 'm.4': 4, 'm.8': 8, 'c.4': 4, 'c.16': 16, 'a.2': 2, 'a.8': 8, 'g.8': 8 };
  return Object.entries(sizes).map(([name, cpus]) => {
    const price = (cpus * int(40, 60) * (name === 'g.8' ? 4 : 1)) / 1000;
    const offerings = ZONES.filter(() => chance(0.9)).flatMap((zone) => [
      offering(zone, price, 'on-demand', { available: chance(0.93) }),
      offering(zone, Math.round(price * int(300, 600)) / 1000, 'spot', { available: chance(0.85) }),
      ...(chance(0.03)
        ? [offering(zone, price / 1e7, 'reserved', { reservation: { id: `cr-${name}-${zone}`, freeCount: int(1, 2) } })]
        : []),
    ]);
    return instanceType(name, cpus, {
      arch: name.startsWith('a') ? 'arm64' : 'amd64',
      resources: name === 'g.8' ? { [GPU]: 2 } : {},
      offerings,
    });
  });
}

function randomRequirement({ pick, some }) {
  return pick([
    () => need(ZONE, pick(['In', 'In', 'NotIn']), ...some(ZONES)),
    () => need(LABEL.arch, 'In', pick(['amd64', 'arm64'])),
    () => need(CAPACITY_TYPE, 'In', ...some(['spot', 'on-demand'])),
    () => need(FAMILY, pick(['In', 'NotIn']), ...some(['m', 'c', 'a'])),
    () => need(CPU, pick(['Gt', 'Lt']), pick(['3', '5', '9'])),
    () => need('team', pick(['In', 'NotIn']), ...some(TEAMS)),
    () => need('team', pick(['Exists', 'DoesNotExist'])),
  ])();
}

function randomTaint({ pick }) {
  return { key: 'dedicated', value: pick(TEAMS), effect: pick(['NoSchedule', 'NoExecute', 'PreferNoSchedule']) };
}

function randomLimits({ pick, int }) {
  return pick([
    { cpu: int(2, 24) * 1000 },
    { nodes: int(0, 3) },
    { [GPU]: int(0, 2) },
    { microdollarsPerHour: int(1, 12) * 100_000 },
  ]);
}

function randomPool(dice, name, types) {
  const { maybe, times, pick, int } = dice;
  const requirements = times(0, 2, () => randomRequirement(dice));
  const flexibility = maybe(0.15, () => [
    { ...need(pick([FAMILY, LABEL.instanceType]), 'Exists'), minValues: int(2, 3) },
  ]);
  return pool(name, types, {
    requirements: [...requirements, ...(flexibility ?? [])],
    labels: maybe(requirements.some(({ key }) => key === 'team') ? 0 : 0.3, () => ({ team: pick(TEAMS) })),
    taints: maybe(0.25, () => [randomTaint(dice)]),
    startupTaints: maybe(0.1, () => [{ key: 'starting', effect: 'NoSchedule' }]),
    weight: maybe(0.3, () => int(1, 3)),
    headroom: maybe(0.2, () => randomLimits(dice)),
  });
}

function randomSpread({ pick, maybe, int, chance }, name, key) {
  const whenUnsatisfiable = chance(0.8) ? 'DoNotSchedule' : 'ScheduleAnyway';
  return spread(key, chance(0.85) ? name : pick(APPS), {
    maxSkew: int(1, 2),
    whenUnsatisfiable,
    minDomains: maybe(whenUnsatisfiable === 'DoNotSchedule' ? 0.15 : 0, () => int(2, 4)),
    matchLabelKeys: maybe(0.15, () => ['rev']),
    nodeAffinityPolicy: maybe(0.15, () => 'Ignore'),
    nodeTaintsPolicy: maybe(0.15, () => 'Honor'),
  });
}

function randomPodAffinity({ pick, maybe, chance, times }, name) {
  const randomTerm = () =>
    term(pick([HOST, HOST, ZONE]), chance(0.5) ? name : pick([...APPS, 'agent0']), {
      namespaces: maybe(0.1, () => ['default', 'other']),
      namespaceSelector: maybe(0.1, () => ({})),
      ...maybe(0.15, () => ({ [pick(['matchLabelKeys', 'mismatchLabelKeys'])]: ['rev'] })),
    });
  return chance(0.7)
    ? required(...times(1, chance(0.2) ? 2 : 1, randomTerm))
    : { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 10, podAffinityTerm: randomTerm() }] };
}

function randomSpec(dice, name) {
  const { pick, maybe, times, some } = dice;
  const nodeTerm = () => ({ matchExpressions: times(1, 2, () => randomRequirement(dice)) });
  return {
    namespace: maybe(0.1, () => 'other'),
    cpu: pick(['100m', '500m', '900m', 1, '1500m', 3, 7]),
    requests: { memory: pick(['256Mi', '1Gi', '6Gi']), ...maybe(0.07, () => ({ [GPU]: 1 })) },
    initContainers: maybe(0.1, () => [
      { name: 'init', restartPolicy: maybe(0.5, () => 'Always'), resources: { requests: { cpu: 1 } } },
    ]),
    overhead: maybe(0.05, () => ({ cpu: '250m' })),
    priority: maybe(0.2, () => 100),
    hostPort: maybe(0.12, () => pick([80, 443])),
    nodeSelector: maybe(0.15, () =>
      pick([{ [ZONE]: pick(ZONES) }, { team: pick(TEAMS) }, { 'beta.kubernetes.io/arch': 'amd64' }]),
    ),
    tolerations: maybe(0.35, () => [pick([{ operator: 'Exists' }, { key: 'dedicated', value: pick(TEAMS) }])]),
    topologySpreadConstraints: maybe(0.35, () =>
      some([ZONE, ZONE, ZONE, HOST, HOST, CAPACITY_TYPE, 'team']).map((key) => randomSpread(dice, name, key)),
    ),
    affinity: {
      nodeAffinity: {
        ...maybe(0.2, () => onNodes(...times(1, 2, nodeTerm))),
        preferredDuringSchedulingIgnoredDuringExecution: maybe(0.15, () => [{ weight: 5, preference: nodeTerm() }]),
      },
      podAffinity: maybe(0.15, () => randomPodAffinity(dice, name)),
      podAntiAffinity: maybe(0.3, () => randomPodAffinity(dice, name)),
    },
  };
}

function randomWorkload(dice, name, nodeNames, maxReplicas) {
  const { pick, maybe, times, some, chance } = dice;
  const spec = randomSpec(dice, name);
  const hasVolumes = !spec.namespace && chance(0.15);
  return times(1, maxReplicas, (index) => {
    const id = `${name}-${index}`;
    const volumes = hasVolumes ? pick([boundClaim(id, pick(ZONES)), unboundClaim(id, some(ZONES))]) : [];
    const own = {
      labels: { rev: chance(0.85) ? '1' : '2' },
      claims: hasVolumes ? [id] : [],
      nodeName: maybe(index < 6 ? 0.2 : 0, () => pick(nodeNames)),
    };
    return [pod(id, { ...spec, ...own }), ...volumes];
  }).flat();
}

function randomNode(dice, name) {
  const { pick, maybe, int } = dice;
  const labels = { [CAPACITY_TYPE]: pick(['spot', 'on-demand']), ...maybe(0.3, () => ({ team: pick(TEAMS) })) };
  const spec = {
    cpu: pick([2, 4, 8]),
    labels,
    taints: maybe(0.2, () => [randomTaint(dice)]),
    unschedulable: maybe(0.1, () => true),
  };
  return [node(name, pick(ZONES), spec), ...(maybe(0.3, () => [attachLimit(name, int(0, 2))]) ?? [])];
}

function randomDaemonSet(dice, index) {
  const { pick, maybe } = dice;
  return daemonSet(`agent${index}`, {
    cpu: pick(['100m', '600m']),
    hostPort: maybe(0.15, () => 443),
    tolerations: maybe(0.6, () => [{ operator: 'Exists' }]),
    affinity: maybe(0.4, () => ({ nodeAffinity: onNodes({ matchExpressions: [randomRequirement(dice)] }) })),
  });
}

/** The arguments of `planInput`. */
export function generate(seed, maxReplicas = 6) {
  const dice = diceFor(seed);
  const { times, maybe, pick, chance } = dice;
  const types = randomTypes(dice);
  const nodeNames = times(0, 3, (index) => `n${index}`);
  const labels = { [ZONE]: pick(ZONES), [CAPACITY_TYPE]: 'spot', ...types[1].labels };
  return {
    objects: [
      ...nodeNames.flatMap((name) => randomNode(dice, name)),
      ...times(0, 2, (index) => randomDaemonSet(dice, index)),
      ...times(1, APPS.length, (index) => randomWorkload(dice, APPS[index], nodeNames, maxReplicas)).flat(),
    ],
    pools: times(1, 3, (index) => randomPool(dice, `pool${index}`, types)),
    more: {
      leaving: nodeNames.filter(() => chance(0.15)),
      inFlight:
        maybe(0.15, () => [
          { claimName: 'claim', launched: true, labels, taints: [], allocatable: types[1].allocatable, planned: [] },
        ]) ?? [],
      headroom: maybe(0.1, () => randomLimits(dice)) ?? {},
      options: {
        preferencePolicy: chance(0.8) ? 'Respect' : 'Ignore',
        minValuesPolicy: chance(0.7) ? 'Strict' : 'BestEffort',
      },
    },
  };
}
