/** Raw objects for the tests of the cluster model and the relay. */

import { KINDS } from '../../../../core/apis/kubernetes/kinds.ts';

export function object(kind, name, { metadata = {}, ...rest } = {}) {
  const namespace = KINDS[kind].namespaced ? { namespace: 'default' } : {};
  return { apiVersion: KINDS[kind].apiVersion, kind, metadata: { name, ...namespace, ...metadata }, ...rest };
}

export const asking = (requests, extra = {}) => ({ name: 'main', resources: { requests }, ...extra });

export function pod(name, { spec = {}, ...rest } = {}) {
  return object('Pod', name, { spec: { containers: [asking({ cpu: '1' })], ...spec }, ...rest });
}

export const UNSCHEDULABLE = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] };
export const pendingPod = (name) => pod(name, { status: UNSCHEDULABLE });
export const boundPod = (name, nodeName, metadata = {}) => pod(name, { metadata, spec: { nodeName } });
export const ownedBy = (kind) => ({ ownerReferences: [{ kind, name: 'owner', uid: 'owner', controller: true }] });

export const INITIALIZED = { 'karpenter.sh/nodepool': 'general', 'karpenter.sh/initialized': 'true' };

export function node(name, { labels = INITIALIZED, taints = [], metadata = {} } = {}) {
  return object('Node', name, {
    metadata: { labels, ...metadata },
    spec: { providerID: `aws:///us-east-1a/i-${name}`, taints },
    status: { capacity: { cpu: '4' }, allocatable: { cpu: '3920m' } },
  });
}

export function daemonSet(name, spec = {}) {
  return object('DaemonSet', name, { spec: { template: { spec: { containers: [{ name: 'main' }], ...spec } } } });
}

export const limitRange = (name, limit) =>
  object('LimitRange', name, { spec: { limits: [{ type: 'Container', ...limit }] } });

/** One object of every watched kind, and one that cannot be read. */
export function oneOfEach() {
  const zone = { key: 'topology.kubernetes.io/zone', values: ['us-east-1a'] };
  const karpenter = { labels: { 'app.kubernetes.io/name': 'karpenter' } };
  return [
    object('NodePool', 'general', { spec: { weight: 1 } }),
    object('EC2NodeClass', 'default', { spec: { role: 'node' } }),
    object('NodeOverlay', 'discount', { spec: { priceAdjustment: '-10%' } }),
    object('NodeClaim', 'general-a', {
      metadata: { annotations: { 'tenon.sh/deployment': 'test' } },
      status: { providerID: 'aws:///us-east-1a/i-a' },
    }),
    node('a'),
    boundPod('web', 'a'),
    daemonSet('agent'),
    limitRange('defaults', { defaultRequest: { cpu: '100m' } }),
    object('PodDisruptionBudget', 'web', {
      spec: { selector: {}, maxUnavailable: '10%', unhealthyPodEvictionPolicy: 'AlwaysAllow' },
      status: { disruptionsAllowed: 2 },
    }),
    object('PodDisruptionBudget', 'broken', { spec: { selector: 'app=web' } }),
    object('PersistentVolumeClaim', 'data', {
      metadata: { annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      spec: { volumeName: 'disk', storageClassName: 'gp2' },
    }),
    object('PersistentVolume', 'disk', {
      spec: {
        awsElasticBlockStore: { volumeID: 'vol-1' },
        nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ ...zone, operator: 'In' }] }] } },
      },
    }),
    object('StorageClass', 'gp2', {
      provisioner: 'kubernetes.io/aws-ebs',
      volumeBindingMode: 'WaitForFirstConsumer',
      allowedTopologies: [{ matchLabelExpressions: [zone] }],
    }),
    object('CSINode', 'a', {
      spec: { drivers: [{ name: 'ebs.csi.aws.com', allocatable: { count: 25 } }, { name: 'efs' }] },
    }),
    object('VolumeAttachment', 'csi-1', { spec: { nodeName: 'a', source: { persistentVolumeName: 'disk' } } }),
    object('Namespace', 'default'),
    object('Deployment', 'karpenter', { metadata: karpenter, spec: { replicas: 0 } }),
    object('Lease', 'karpenter-leader-election', {
      spec: { holderIdentity: 'k', renewTime: '2027-01-01T00:05:42.123456Z' },
    }),
  ];
}
