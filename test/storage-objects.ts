/** Volumes and claims as plain objects, for the planner's tests and the simulator's. */

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
const RWO = ['ReadWriteOnce'];

const requiring = (key, value) => ({
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }] },
});

/** An EBS volume in a zone or, with `node`, a local one. */
export function volume(name, { zone, node, size = '10Gi', labels, phase, ...spec } = {}) {
  const source = node ? { local: { path: '/mnt' } } : { csi: { driver: 'ebs.csi.aws.com' } };
  const nodeAffinity = node ? requiring('kubernetes.io/hostname', node) : zone && requiring(ZONE_LABEL, zone);
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name, labels },
    spec: { ...source, nodeAffinity, capacity: { storage: size }, accessModes: RWO, ...spec },
    status: { phase },
  };
}

export function claim(name, { size = '10Gi', ...spec } = {}) {
  const annotations = spec.volumeName ? { 'pv.kubernetes.io/bind-completed': 'yes' } : {};
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name, namespace: 'default', annotations },
    spec: { accessModes: RWO, resources: { requests: { storage: size } }, ...spec },
  };
}

/** A volume and the claim that is bound to it, both of this name. */
export function disk(name, { accessModes = RWO, ...options } = {}) {
  return [volume(name, { accessModes, phase: 'Bound', ...options }), claim(name, { accessModes, volumeName: name })];
}

/** The class of volumes that are made by hand. */
export const BY_HAND = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'by-hand' },
  provisioner: 'kubernetes.io/no-provisioner',
  volumeBindingMode: 'WaitForFirstConsumer',
};

/** The `volumes` of a pod's spec. */
export const using = (...claims) => ({
  volumes: claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
});
