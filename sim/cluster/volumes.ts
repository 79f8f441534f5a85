/** What a pod's volumes are, and where they let it run. */

import type { NodeSelectorTerm } from '../../core/apis/kubernetes/objects.ts';
import { parseQuantity } from '../../core/apis/kubernetes/quantity.ts';
import { matchesSelector } from '../../core/apis/kubernetes/selectors.ts';
import { compareText } from '../../core/base/collections.ts';
import type { ApiServer } from './api-server.ts';
import { keyOf, type ObjectOf, type PodObject, type StorageClassObject, type VolumeObject } from './objects.ts';

export const EBS_DRIVER = 'ebs.csi.aws.com';

export type ClaimObject = ObjectOf<'PersistentVolumeClaim'>;

export function claimKeysOf({ metadata: { namespace, name }, spec }: PodObject): string[] {
  return (spec.volumes ?? []).flatMap((volume) => {
    const claimName = volume.ephemeral ? `${name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return claimName ? [keyOf({ namespace, name: claimName })] : [];
  });
}

/** Of several default classes, the newest applies. */
export function storageClassOf(api: ApiServer, claim: ClaimObject): StorageClassObject | undefined {
  const name = claim.spec?.storageClassName;
  if (name !== undefined) return api.get('StorageClass', name);
  const annotation = 'storageclass.kubernetes.io/is-default-class';
  const createdAt = ({ metadata }: StorageClassObject): number => Date.parse(metadata.creationTimestamp ?? '');
  return api
    .all('StorageClass')
    .filter(({ metadata }) => metadata.annotations?.[annotation] === 'true')
    .sort((a, b) => createdAt(b) - createdAt(a) || compareText(a.metadata.name, b.metadata.name))[0];
}

export function driverOf({ provisioner }: StorageClassObject): string | undefined {
  return provisioner === 'kubernetes.io/aws-ebs' ? EBS_DRIVER : provisioner;
}

export function waitsForConsumer(storageClass: StorageClassObject): boolean {
  return storageClass.volumeBindingMode === 'WaitForFirstConsumer';
}

export function allowedTermsOf({ allowedTopologies = [] }: StorageClassObject): NodeSelectorTerm[] {
  return allowedTopologies.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: 'In', values })),
  }));
}

/** A provisioner refuses a claim that has a selector. */
export function canProvision({ provisioner }: StorageClassObject, claim: ClaimObject): boolean {
  return provisioner !== 'kubernetes.io/no-provisioner' && !claim.spec?.selector;
}

export function volumeOf(api: ApiServer, claim: ClaimObject | undefined): VolumeObject | undefined {
  return api.get('PersistentVolume', claim?.spec?.volumeName ?? '');
}

/** The CSI driver of the claim's volume or, until it has one, of its class. */
export function driverOfClaim(api: ApiServer, claimKey: string): string | undefined {
  const claim = api.get('PersistentVolumeClaim', claimKey);
  const volume = volumeOf(api, claim);
  if (volume) return volume.spec?.awsElasticBlockStore ? EBS_DRIVER : volume.spec?.csi?.driver;
  const storageClass = claim && storageClassOf(api, claim);
  return storageClass && driverOf(storageClass);
}

/** The volumes made beforehand that the claim could bind, smallest first. One that is reserved for it is the only one. */
export function volumesMatching(api: ApiServer, { metadata, spec = {} }: ClaimObject): VolumeObject[] {
  const sizeOf = (volume: VolumeObject): number => parseQuantity(volume.spec?.capacity?.storage ?? 0) ?? 0;
  const wanted = parseQuantity(spec.resources?.requests?.storage ?? 0) ?? 0;
  const isUsable = (volume: VolumeObject): boolean =>
    !volume.metadata.deletionTimestamp &&
    sizeOf(volume) >= wanted &&
    (volume.spec?.volumeMode ?? 'Filesystem') === (spec.volumeMode ?? 'Filesystem') &&
    (spec.accessModes ?? []).every((mode) => volume.spec?.accessModes?.includes(mode));
  const all = api.all('PersistentVolume');
  const reserved = all.find((volume) => {
    const ref = volume.spec?.claimRef;
    return ref && keyOf(ref) === keyOf(metadata) && (ref.uid ?? metadata.uid) === metadata.uid && isUsable(volume);
  });
  if (reserved) return [reserved];
  const free = all.filter(
    (volume) =>
      !volume.spec?.claimRef &&
      (volume.status?.phase ?? 'Available') === 'Available' &&
      (volume.spec?.storageClassName ?? '') === (spec.storageClassName ?? '') &&
      (!spec.selector || matchesSelector(spec.selector, volume.metadata.labels ?? {})) &&
      isUsable(volume),
  );
  if (free.length === 0) return free;
  const named = new Set(api.all('PersistentVolumeClaim').map((other) => other.spec?.volumeName));
  return free.filter((volume) => !named.has(volume.metadata.name)).sort((a, b) => sizeOf(a) - sizeOf(b));
}
