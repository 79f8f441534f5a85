/** What a pod's volumes are, and where they let it run. */

import type { NodeSelectorTerm } from '../../core/kubernetes/objects.ts';
import type { ApiServer } from './api-server.ts';
import { keyOf, type ObjectOf, type PodObject, type StorageClassObject } from './objects.ts';

export const EBS_DRIVER = 'ebs.csi.aws.com';

export interface VolumeNeed {
  readonly driver: string | undefined;
  /** Alternatives. With none, any node will do. */
  readonly nodeTerms: readonly NodeSelectorTerm[];
}

export function claimKeysOf({ metadata: { namespace, name }, spec }: PodObject): string[] {
  return (spec.volumes ?? []).flatMap((volume) => {
    const claimName = volume.ephemeral ? `${name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return claimName ? [keyOf({ namespace, name: claimName })] : [];
  });
}

export function storageClassOf(
  api: ApiServer,
  claim: ObjectOf<'PersistentVolumeClaim'>,
): StorageClassObject | undefined {
  const name = claim.spec?.storageClassName;
  if (name !== undefined) return api.get('StorageClass', name);
  const annotation = 'storageclass.kubernetes.io/is-default-class';
  return api.all('StorageClass').find(({ metadata }) => metadata.annotations?.[annotation] === 'true');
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

/** Undefined if the claim is missing, or has no volume and will get none by the pod being scheduled. */
export function needOf(api: ApiServer, claimKey: string): VolumeNeed | undefined {
  const claim = api.get('PersistentVolumeClaim', claimKey);
  if (claim?.spec?.volumeName) {
    const volume = api.get('PersistentVolume', claim.spec.volumeName);
    const nodeTerms = volume?.spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [];
    return volume && { driver: volume.spec?.csi?.driver, nodeTerms };
  }
  const storageClass = claim && storageClassOf(api, claim);
  if (!storageClass || !waitsForConsumer(storageClass)) return undefined;
  return { driver: driverOf(storageClass), nodeTerms: allowedTermsOf(storageClass) };
}
