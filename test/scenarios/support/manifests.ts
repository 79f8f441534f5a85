/**
 * Builders for scenario tests. Unless told otherwise: one on-demand pool named `default` that allows m5.large to
 * m5.4xlarge in three zones, and pods of 128Mi that have a controller.
 */

export const M5_TYPES = ['m5.large', 'm5.xlarge', 'm5.2xlarge', 'm5.4xlarge'];
export const DO_NOT_DISRUPT = { 'karpenter.sh/do-not-disrupt': 'true' };

export const oneOf = (key: string, ...values: string[]) => ({ key, operator: 'In', values });

interface PoolOptions {
  name?: string;
  /** `null` allows any. */
  types?: string[] | null;
  capacityTypes?: string[];
  requirements?: object[];
  labels?: Record<string, string>;
  nodeClass?: string;
  /** Other fields of `spec.template.spec`, such as `taints` and `expireAfter`. */
  template?: object;
  disruption?: object;
  limits?: object;
  weight?: number;
  replicas?: number;
  annotations?: Record<string, string>;
}

export function nodePool(options: PoolOptions = {}) {
  const { name = 'default', types = M5_TYPES, capacityTypes = ['on-demand'], requirements = [], ...rest } = options;
  const { labels, nodeClass = 'default', template, annotations, ...spec } = rest;
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name, annotations },
    spec: {
      ...spec,
      template: {
        metadata: { labels },
        spec: {
          nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: nodeClass },
          requirements: [
            oneOf('karpenter.sh/capacity-type', ...capacityTypes),
            ...(types ? [oneOf('node.kubernetes.io/instance-type', ...types)] : []),
            ...requirements,
          ],
          ...template,
        },
      },
    },
  };
}

/** Options other than these two are fields of `spec`. */
export function nodeClass({ name = 'default', alias = 'al2023@latest', ...spec }: Record<string, unknown> = {}) {
  const discovered = [{ tags: { 'karpenter.sh/discovery': 'simulated' } }];
  return {
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name: String(name) },
    spec: {
      role: 'node',
      amiSelectorTerms: [{ alias }],
      subnetSelectorTerms: discovered,
      securityGroupSelectorTerms: discovered,
      ...spec,
    },
  };
}

interface PodOptions {
  namespace?: string;
  cpu?: string;
  memory?: string;
  /** Other resources. */
  requests?: Record<string, string>;
  hostPort?: number;
  /** Beside `app`, which is the workload's name. */
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** How long it runs before it succeeds. */
  runs?: string;
  /** Other fields of the pod's `spec`. */
  spec?: object;
}

function podTemplate(
  app: string,
  { cpu = '100m', memory = '128Mi', requests, hostPort, labels, annotations, runs, spec }: PodOptions,
) {
  const ports = hostPort === undefined ? undefined : [{ containerPort: hostPort, hostPort }];
  return {
    metadata: {
      labels: { app, ...labels },
      annotations: { ...annotations, ...(runs && { 'tenon.sh/simulated-run-time': runs }) },
    },
    spec: {
      containers: [{ name: 'main', image: 'app', ports, resources: { requests: { cpu, memory, ...requests } } }],
      ...spec,
    },
  };
}

function workload(apiVersion: string, kind: string, name: string, options: PodOptions, spec: object) {
  return {
    apiVersion,
    kind,
    metadata: { name, namespace: options.namespace ?? 'default' },
    spec: { selector: { matchLabels: { app: name } }, template: podTemplate(name, options), ...spec },
  };
}

export function deployment(
  name: string,
  { replicas = 1, strategy, ...options }: PodOptions & { replicas?: number; strategy?: object } = {},
) {
  return workload('apps/v1', 'Deployment', name, options, { replicas, strategy });
}

/** With a `storageClass`, each pod has a volume. */
export function statefulSet(
  name: string,
  { replicas = 1, storageClass, ...options }: PodOptions & { replicas?: number; storageClass?: string } = {},
) {
  const volumeClaimTemplates = storageClass
    ? [{ metadata: { name: 'data' }, spec: { storageClassName: storageClass } }]
    : [];
  return workload('apps/v1', 'StatefulSet', name, options, { replicas, volumeClaimTemplates });
}

export function daemonSet(name: string, options: PodOptions = {}) {
  return workload('apps/v1', 'DaemonSet', name, options, {});
}

export function job(name: string, { pods = 1, ...options }: PodOptions & { pods?: number } = {}) {
  return workload('batch/v1', 'Job', name, options, { parallelism: pods, completions: pods });
}

/** One pod, on `node` if that is given. Unless it is `bare`, a successor appears when it is evicted or deleted. */
export function pod(name: string, { node, bare, ...options }: PodOptions & { node?: string; bare?: boolean } = {}) {
  const { metadata, spec } = podTemplate(name, options);
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name, uid: `owner-of-${name}`, controller: true };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...metadata,
      name,
      namespace: options.namespace ?? 'default',
      ownerReferences: bare ? undefined : [owner],
    },
    spec: { ...spec, nodeName: node },
  };
}

/** Covers the pods of the workload of the same name, unless `spec` has a selector. */
export function pdb(name: string, spec: object, namespace = 'default') {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name, namespace },
    spec: { selector: { matchLabels: { app: name } }, ...spec },
  };
}

export function storageClass(name: string) {
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: 'ebs.csi.aws.com',
    volumeBindingMode: 'WaitForFirstConsumer',
  };
}

interface NodeOptions {
  type?: string;
  pool?: string;
  zone?: string;
  capacityType?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** A managed node that is running when the world is created. It belongs in `createWorld`'s objects, not in `apply`. */
export function node(name: string, options: NodeOptions = {}) {
  const {
    type = 'm5.large',
    pool = 'default',
    zone = 'us-east-1a',
    capacityType = 'on-demand',
    labels,
    annotations,
  } = options;
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      name,
      annotations,
      labels: {
        'karpenter.sh/nodepool': pool,
        'karpenter.sh/capacity-type': capacityType,
        'node.kubernetes.io/instance-type': type,
        'topology.kubernetes.io/zone': zone,
        ...labels,
      },
    },
  };
}
