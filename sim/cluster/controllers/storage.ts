import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import type { NodeSelectorTerm } from '../../../core/apis/kubernetes/objects.ts';
import { SECOND_MS } from '../../../core/base/time.ts';
import { Index } from '../../maps.ts';
import type { ApiServer } from '../api-server.ts';
import type { DiskHolders } from '../disk-holders.ts';
import { isFinished, keyOf, type ObjectOf, type PodObject, type VolumeObject } from '../objects.ts';
import {
  allowedTermsOf,
  type ClaimObject,
  canProvision,
  claimKeysOf,
  driverOf,
  EBS_DRIVER,
  storageClassOf,
  volumesMatching,
  waitsForConsumer,
} from '../volumes.ts';
import { referenceTo } from './new-pods.ts';
import { workQueue } from './work-queue.ts';

const DETACH_MS = 8 * SECOND_MS;

/** Makes claims for ephemeral volumes and volumes for claims. An EBS one that waits for no pod goes to `defaultZone`. */
export function runProvisioner(api: ApiServer, defaultZone: string): void {
  const noteClaim = workQueue(api, (key) => {
    const claim = api.get('PersistentVolumeClaim', key);
    if (!claim || claim.spec?.volumeName) return;
    const storageClass = storageClassOf(api, claim);
    const spec = { ...claim.spec, storageClassName: storageClass?.metadata.name ?? claim.spec?.storageClassName };
    if (storageClass) api.merge(claim, { spec: { storageClassName: spec.storageClassName } });
    const waits = storageClass && waitsForConsumer(storageClass);
    const [volume] = volumesMatching(api, { ...claim, spec });
    if (volume && (!waits || volume.spec?.claimRef)) {
      bind(api, claim, volume);
    } else if (storageClass && !waits && canProvision(storageClass, claim)) {
      const zonal = driverOf(storageClass) === EBS_DRIVER ? inZone(defaultZone) : undefined;
      provision(api, claim, allowedTermsOf(storageClass)[0] ?? zonal);
    }
  });
  const notePod = workQueue(api, (key) => {
    const pod = api.get('Pod', key);
    if (pod) claimEphemeralVolumes(api, pod);
  });
  api.onChange('PersistentVolumeClaim', ({ object }) => noteClaim(keyOf(object.metadata)));
  const noteEveryClaim = (): void => {
    for (const claim of api.all('PersistentVolumeClaim')) noteClaim(keyOf(claim.metadata));
  };
  api.onChange('StorageClass', noteEveryClaim);
  api.onChange('PersistentVolume', ({ after }) => {
    if (after && !after.spec?.claimRef?.uid) noteEveryClaim();
  });
  api.onChange('Pod', ({ before, object }) => {
    if (!before && object.spec.volumes?.some((volume) => volume.ephemeral)) notePod(keyOf(object.metadata));
  });
}

/** Keeps a VolumeAttachment for each volume that a node's pods use, and for a short while after. */
export function runAttacher(api: ApiServer, disks: DiskHolders): void {
  const attachments = new Index<ObjectOf<'VolumeAttachment'>>();
  const volumesOn = (nodeName: string): string[] =>
    api
      .podsOn(nodeName)
      .flatMap((pod) => (isFinished(pod) || disks.keepWaiting(pod) ? [] : claimKeysOf(pod)))
      .flatMap((key) => api.get('PersistentVolumeClaim', key)?.spec?.volumeName ?? []);

  const attach = workQueue(api, (nodeName) => {
    for (const persistentVolumeName of volumesOn(nodeName)) {
      api.apply({
        apiVersion: 'storage.k8s.io/v1',
        kind: 'VolumeAttachment',
        metadata: { name: `${persistentVolumeName}-${nodeName}` },
        spec: { nodeName, source: { persistentVolumeName } },
      });
    }
  });
  const detach = (nodeName: string): void => {
    const inUse = new Set(volumesOn(nodeName).map((volume) => `${volume}-${nodeName}`));
    for (const attachment of attachments.values(nodeName))
      if (!inUse.has(attachment.metadata.name)) api.delete(attachment);
  };

  api.onChange('VolumeAttachment', ({ after, object: { metadata, spec } }) => {
    if (after) attachments.set(spec?.nodeName ?? '', metadata.name, after);
    else attachments.delete(spec?.nodeName ?? '', metadata.name);
  });
  api.onChange('Pod', ({ before, after, object }) => {
    const { nodeName, volumes } = object.spec;
    if (!nodeName || !volumes || claimKeysOf(object).length === 0) return;
    if (!after || isFinished(after)) api.clock.after(DETACH_MS, () => detach(nodeName));
    else if (!before?.spec.nodeName || before.status?.phase !== after.status?.phase) attach(nodeName);
  });
}

export function inZone(zone: string): NodeSelectorTerm {
  return { matchExpressions: [{ key: LABEL.zone, operator: 'In', values: [zone] }] };
}

export function provision(api: ApiServer, claim: ClaimObject, term: NodeSelectorTerm | undefined): void {
  const storageClass = storageClassOf(api, claim);
  const volume = api.apply({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `pvc-${claim.metadata.uid}` },
    spec: {
      csi: { driver: storageClass && driverOf(storageClass) },
      nodeAffinity: term && { required: { nodeSelectorTerms: [term] } },
      accessModes: claim.spec?.accessModes,
      claimRef: claimRefTo(claim),
    },
  });
  complete(api, claim, volume.metadata.name);
}

export function bind(api: ApiServer, claim: ClaimObject, volume: VolumeObject): void {
  api.merge(volume, { spec: { claimRef: claimRefTo(claim) }, status: { phase: 'Bound' } });
  complete(api, claim, volume.metadata.name);
}

function claimRefTo({ metadata: { namespace, name, uid } }: ClaimObject): object {
  return { namespace, name, uid };
}

function complete(api: ApiServer, claim: ClaimObject, volumeName: string): void {
  const metadata = { annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } };
  api.merge(claim, { metadata, spec: { volumeName }, status: { phase: 'Bound' } });
}

function claimEphemeralVolumes(api: ApiServer, pod: PodObject): void {
  const kind = 'PersistentVolumeClaim';
  for (const { name, ephemeral } of pod.spec.volumes ?? []) {
    const { namespace } = pod.metadata;
    const metadata = { namespace, name: `${pod.metadata.name}-${name}`, ownerReferences: [referenceTo(pod)] };
    if (!ephemeral || api.get(kind, keyOf(metadata))) continue;
    api.apply({ apiVersion: 'v1', kind, metadata, spec: ephemeral.volumeClaimTemplate?.spec ?? {} });
  }
}
