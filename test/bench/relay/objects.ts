/** Generated objects with the bulk of real ones: environment, probes, mounts, statuses and managed fields. */

import { createHash } from 'node:crypto';

const TIME = '2027-01-06T12:00:00Z';
const DAEMONS = ['aws-node', 'kube-proxy', 'ebs-csi-node', 'log-agent'];
const REPLICAS = 15;
/** Of ten workloads, one is a StatefulSet with volumes and one a Job. Each of their pods has labels of its own. */
const KINDS = ['StatefulSet', 'Job', ...Array(8).fill('ReplicaSet')];

const hex = (seed, length) => createHash('sha256').update(seed).digest('hex').slice(0, length);
const uid = (seed) => hex(seed, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const nodeName = (index) => `ip-10-0-${index >> 8}-${index & 255}.ec2.internal`;

function fieldsOf(value) {
  if (typeof value !== 'object') return {};
  const entries = Array.isArray(value)
    ? value.map((item, index) => [`k:{"name":"${item.name ?? item.type ?? index}"}`, { '.': {}, ...fieldsOf(item) }])
    : Object.entries(value).map(([key, inner]) => [`f:${key}`, fieldsOf(inner)]);
  return Object.fromEntries(entries);
}

const fieldsByKind = new Map();

function object(kind, name, metadata, body) {
  if (!fieldsByKind.has(kind)) {
    const managers = Object.entries(body).map(([part, value]) => ({
      manager: part === 'status' ? 'kubelet' : 'kube-controller-manager',
      operation: 'Update',
      time: TIME,
      fieldsType: 'FieldsV1',
      fieldsV1: fieldsOf({ [part]: value }),
    }));
    fieldsByKind.set(kind, managers);
  }
  const common = { name, uid: uid(name), resourceVersion: '1', creationTimestamp: TIME };
  return { kind, metadata: { ...common, ...metadata, managedFields: fieldsByKind.get(kind) }, ...body };
}

function container(name, app, requests) {
  const probe = { httpGet: { path: '/healthz', port: 8080, scheme: 'HTTP' }, periodSeconds: 10, failureThreshold: 3 };
  return {
    name,
    image: `registry.example/${app}/${name}:${hex(app, 12)}`,
    args: ['--listen=:8080', '--log-format=json'],
    env: times(12, (index) => ({
      name: `SERVICE_SETTING_${index}`,
      value: `https://${app}-${index}.internal.example:8443`,
    })),
    ports: [{ name: 'http', containerPort: 8080, protocol: 'TCP' }],
    resources: { requests, limits: { memory: requests.memory } },
    volumeMounts: [
      { name: 'kube-api-access', readOnly: true, mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' },
    ],
    livenessProbe: probe,
    readinessProbe: probe,
    terminationMessagePath: '/dev/termination-log',
    imagePullPolicy: 'IfNotPresent',
  };
}

function runningStatus(name, containers) {
  const types = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
  return {
    phase: 'Running',
    startTime: TIME,
    conditions: types.map((type) => ({ type, status: 'True', lastProbeTime: TIME, lastTransitionTime: TIME })),
    containerStatuses: containers.map(({ name: containerName, image, resources, volumeMounts }) => ({
      name: containerName,
      state: { running: { startedAt: TIME } },
      ready: true,
      restartCount: 0,
      image,
      imageID: `${image}@sha256:${'0'.repeat(64)}`,
      containerID: `containerd://${hex(name + containerName, 64)}`,
      allocatedResources: resources.requests,
      resources,
      volumeMounts,
    })),
  };
}

/** The first pods are the DaemonSets', four to a node. An index past the cluster's size gives a further pod. */
function workloadOf(index, nodes) {
  if (index < nodes * DAEMONS.length) return { number: 0, app: DAEMONS[Math.floor(index / nodes)], kind: 'DaemonSet' };
  const number = Math.floor(index / REPLICAS);
  return { number, app: `service-${number}`, kind: KINDS[number % KINDS.length] };
}

export function pod(index, { nodes }, { pending = false } = {}) {
  const { number, app, kind } = workloadOf(index, nodes);
  const name = `${app}-${hex(app, 10)}-${index}`;
  const node = nodeName(index % nodes);
  const requests = { cpu: `${100 + (number % 40) * 25}m`, memory: `${128 + (number % 31) * 64}Mi` };
  const containers = [container('main', app, requests), container('proxy', app, { cpu: '50m', memory: '64Mi' })];
  const selector = { matchLabels: { 'app.kubernetes.io/name': app } };
  const pinned = { nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }] };
  const placement =
    kind === 'DaemonSet'
      ? { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: pinned } } }
      : {
          topologySpreadConstraints: [
            {
              maxSkew: 1,
              topologyKey: 'topology.kubernetes.io/zone',
              whenUnsatisfiable: 'ScheduleAnyway',
              labelSelector: selector,
            },
          ],
        };
  const ownLabel = kind === 'StatefulSet' || kind === 'Job' ? { 'apps.kubernetes.io/pod-index': String(index) } : {};
  const metadata = {
    namespace: `team-${number % 100}`,
    labels: {
      ...selector.matchLabels,
      'app.kubernetes.io/version': '1.4.2',
      'pod-template-hash': hex(app, 10),
      ...ownLabel,
    },
    annotations: { 'checksum/config': hex(app, 64), 'prometheus.io/scrape': 'true' },
    ownerReferences: [{ apiVersion: 'apps/v1', kind, name: `${app}-${hex(app, 10)}`, uid: uid(app), controller: true }],
  };
  const spec = {
    containers,
    ...placement,
    nodeName: pending ? undefined : node,
    volumes: [
      {
        name: 'kube-api-access',
        projected: { sources: [{ serviceAccountToken: { expirationSeconds: 3607, path: 'token' } }] },
      },
      ...(kind === 'StatefulSet' ? [{ name: 'data', persistentVolumeClaim: { claimName: `data-${name}` } }] : []),
    ],
    tolerations: ['not-ready', 'unreachable'].map((state) => ({
      key: `node.kubernetes.io/${state}`,
      operator: 'Exists',
      effect: 'NoExecute',
      tolerationSeconds: 300,
    })),
    priority: 0,
    terminationGracePeriodSeconds: 30,
  };
  const waiting = {
    phase: 'Pending',
    conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
  };
  return object('Pod', name, metadata, { spec, status: pending ? waiting : runningStatus(name, containers) });
}

const providerId = (index) => `aws:///us-east-1a/i-${hex(nodeName(index), 17)}`;

function node(index) {
  const labels = {
    'kubernetes.io/hostname': nodeName(index),
    'karpenter.sh/nodepool': 'general',
    'karpenter.sh/initialized': 'true',
    ...Object.fromEntries(
      times(32, (label) => [`karpenter.k8s.aws/instance-fact-${label}`, `value-${(index + label) % 7}`]),
    ),
  };
  const capacity = {
    cpu: '16',
    memory: '64776012Ki',
    'ephemeral-storage': '104779756Ki',
    'hugepages-2Mi': '0',
    pods: '234',
  };
  const status = {
    capacity,
    allocatable: capacity,
    conditions: ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'Ready'].map((type) => ({
      type,
      status: type === 'Ready' ? 'True' : 'False',
      lastHeartbeatTime: TIME,
      lastTransitionTime: TIME,
    })),
    images: times(40, (image) => ({
      names: [`registry.example/image-${image}@sha256:${'0'.repeat(64)}`],
      sizeBytes: 1e8,
    })),
  };
  return object('Node', nodeName(index), { labels }, { spec: { providerID: providerId(index) }, status });
}

/** For each resource of the API: how many objects it has, and how to make one. */
export function resourcesOf(size) {
  const stateful = times(size.pods, (index) => index).filter(
    (index) => workloadOf(index, size.nodes).kind === 'StatefulSet',
  );
  const volumeName = (index) => `pvc-${uid(`volume-${index}`)}`;
  const zone = { matchExpressions: [{ key: 'topology.kubernetes.io/zone', operator: 'In', values: ['us-east-1a'] }] };
  const driver = 'ebs.csi.aws.com';
  const claim = (index) => {
    const { namespace, name } = pod(stateful[index], size).metadata;
    return object('PersistentVolumeClaim', `data-${name}`, { namespace }, { spec: { volumeName: volumeName(index) } });
  };
  const volume = (index) =>
    object(
      'PersistentVolume',
      volumeName(index),
      {},
      { spec: { csi: { driver }, nodeAffinity: { required: { nodeSelectorTerms: [zone] } } } },
    );
  const attachment = (index) => {
    const spec = {
      nodeName: nodeName(stateful[index] % size.nodes),
      source: { persistentVolumeName: volumeName(index) },
    };
    return object('VolumeAttachment', `csi-${hex(volumeName(index), 64)}`, {}, { spec });
  };
  const csiNode = (index) =>
    object('CSINode', nodeName(index), {}, { spec: { drivers: [{ name: driver, allocatable: { count: 26 } }] } });
  const nodeClaim = (index) =>
    object(
      'NodeClaim',
      `general-${index}`,
      { annotations: { 'tenon.sh/deployment': 'bench' } },
      { status: { providerID: providerId(index) } },
    );
  const budget = (index) => {
    const spec = { maxUnavailable: 1, selector: { matchLabels: { 'app.kubernetes.io/name': `service-${index}` } } };
    return object('PodDisruptionBudget', `service-${index}`, { namespace: `team-${index % 100}` }, { spec });
  };
  return {
    pods: { count: size.pods, make: (index) => pod(index, size) },
    nodes: { count: size.nodes, make: node },
    csinodes: { count: size.nodes, make: csiNode },
    nodeclaims: { count: size.nodes, make: nodeClaim },
    persistentvolumeclaims: { count: stateful.length, make: claim },
    persistentvolumes: { count: stateful.length, make: volume },
    volumeattachments: { count: stateful.length, make: attachment },
    poddisruptionbudgets: { count: Math.floor(size.pods / REPLICAS / 2), make: budget },
  };
}
