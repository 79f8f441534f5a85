/** Small clusters and catalogs, written as briefly as a test can read them. */

import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { readNodePool } from '../../../../core/apis/manifests/node-pool.ts';
import { describeProblems } from '../../../../core/apis/manifests/reading.ts';
import { clusterFrom } from '../../../../core/model/cluster/from-objects.ts';

export const ZONES = ['a', 'b', 'c'];
export const GI = 2 ** 30;
export const FAMILY = 'karpenter.k8s.aws/instance-family';
export const CPU = 'karpenter.k8s.aws/instance-cpu';

export const need = (key, operator, ...values) => ({ key, operator, values });
export const app = (name) => ({ matchLabels: { app: name } });

export function offering(zone, price, capacityType = 'on-demand', more = {}) {
  const labels = { [LABEL.zone]: zone, [LABEL.capacityType]: capacityType };
  if (more.reservation) labels[LABEL.reservationId] = more.reservation.id;
  return { zone, capacityType, price, labels, available: true, ...more };
}

export function instanceType(name, cpus, { arch = 'amd64', resources = {}, offerings } = {}) {
  const capacity = { cpu: cpus * 1000, memory: cpus * 4 * GI, pods: cpus * 4, ...resources };
  return {
    name,
    labels: {
      [LABEL.instanceType]: name,
      [LABEL.arch]: arch,
      [LABEL.os]: 'linux',
      [FAMILY]: name.split('.')[0],
      [CPU]: String(cpus),
    },
    capacity,
    allocatable: { ...capacity, cpu: capacity.cpu - 100 },
    offerings: offerings ?? ZONES.map((zone) => offering(zone, cpus / 20)),
  };
}

export function pool(name, instanceTypes, { headroom = {}, labels, weight, requirements = [], ...spec } = {}) {
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
  const template = { metadata: { labels }, spec: { nodeClassRef, requirements, ...spec } };
  const reading = readNodePool({
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: { weight, template },
  });
  if (!reading.ok) throw new Error(describeProblems(reading.problems));
  return { manifest: reading.value, instanceTypes, headroom };
}

function podSpec({ cpu = '500m', requests, hostPort, protocol, claims = [], ...spec }) {
  return {
    containers: [
      { name: 'main', resources: { requests: { cpu, ...requests } }, ports: hostPort ? [{ hostPort, protocol }] : [] },
    ],
    volumes: claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
    ...spec,
  };
}

/** `web-1` has the label `app: web`, and belongs to the ReplicaSet `web`. */
export function pod(name, { namespace = 'default', labels, deletionTimestamp, ...spec } = {}) {
  const [owner] = name.split('-');
  const ownerReferences = [{ kind: 'ReplicaSet', name: owner, controller: true }];
  const metadata = { namespace, name, labels: { app: owner, ...labels }, ownerReferences, deletionTimestamp };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: podSpec(spec) };
}

export function daemonSet(name, spec = {}) {
  const template = { metadata: { labels: { app: name } }, spec: podSpec(spec) };
  return { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { namespace: 'default', name }, spec: { template } };
}

export function node(name, zone, { cpu = 4, labels, ...spec } = {}) {
  const own = { [LABEL.hostname]: name, [LABEL.zone]: zone, [LABEL.arch]: 'amd64', [LABEL.os]: 'linux', ...labels };
  const status = { allocatable: { cpu, memory: '16Gi', pods: 20 }, conditions: [{ type: 'Ready', status: 'True' }] };
  return { apiVersion: 'v1', kind: 'Node', metadata: { name, labels: own }, spec, status };
}

/** A claim, and the volume in one zone that it is bound to. */
export function boundClaim(name, zone) {
  const nodeAffinity = {
    required: { nodeSelectorTerms: [{ matchExpressions: [need('topology.ebs.csi.aws.com/zone', 'In', zone)] }] },
  };
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
  return [
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, annotations }, spec: { volumeName: name } },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: { csi: { driver: 'ebs.csi.aws.com' }, nodeAffinity },
    },
  ];
}

/** A claim, and the class that will make its volume in one of these zones. */
export function unboundClaim(name, zones, volumeBindingMode = 'WaitForFirstConsumer') {
  const allowedTopologies = [{ matchLabelExpressions: [{ key: LABEL.zone, values: zones }] }];
  return [
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec: { storageClassName: name } },
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name },
      provisioner: 'ebs.csi.aws.com',
      volumeBindingMode,
      allowedTopologies,
    },
  ];
}

export function attachLimit(name, count) {
  const drivers = [{ name: 'ebs.csi.aws.com', allocatable: { count } }];
  return { apiVersion: 'storage.k8s.io/v1', kind: 'CSINode', metadata: { name }, spec: { drivers } };
}

export function spread(topologyKey, name, more = {}) {
  return { topologyKey, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector: app(name), ...more };
}

export const required = (...terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
export const term = (topologyKey, name, more = {}) => ({ topologyKey, labelSelector: app(name), ...more });
export const onNodes = (...nodeSelectorTerms) => ({
  requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
});

/** Asks to place every pod that has no node, or is on one that is leaving. */
export function planInput(objects, pools, { options, leaving = [], ...more } = {}) {
  const cluster = clusterFrom(objects);
  if (cluster.unreadable.length > 0) throw new Error(JSON.stringify(cluster.unreadable));
  return {
    cluster,
    pods: cluster.pods.filter(({ nodeName }) => !nodeName || leaving.includes(nodeName)),
    pools,
    unusablePools: [],
    inFlight: [],
    leaving: new Set(leaving),
    headroom: {},
    options: {
      preferencePolicy: 'Respect',
      minValuesPolicy: 'Strict',
      alternativePriceCap: 1.5,
      effort: 1,
      ...options,
    },
    ...more,
  };
}

/** A node of this pool that may launch as any of the given `[type, offering]` pairs, and is charged accordingly. */
export function plannedNode({ manifest }, pods, choices, labels = {}) {
  const types = [...new Set(choices.map(([type]) => type))];
  const charge = {
    nodes: 1,
    microdollarsPerHour: Math.max(...choices.map(([, { price }]) => Math.round(price * 1e6))),
  };
  for (const [resource, amount] of types.flatMap(({ capacity }) => Object.entries(capacity))) {
    charge[resource] = Math.max(charge[resource] ?? 0, amount);
  }
  const choiceOf = ([, { zone, capacityType, price, reservation }]) => ({
    zone,
    capacityType,
    price,
    reservationId: reservation?.id,
  });
  return {
    nodePool: manifest.metadata.name,
    pods,
    options: types.map((type) => ({
      instanceType: type.name,
      offerings: choices.filter(([other]) => other === type).map(choiceOf),
    })),
    labels: {
      ...manifest.spec.template.metadata?.labels,
      [LABEL.nodePool]: manifest.metadata.name,
      [LABEL.nodeClass]: 'default',
      ...labels,
    },
    requirements: [],
    requests: {},
    charge,
    minValuesRelaxed: false,
    daemonSets: [],
  };
}
