/** The volume claims that controllers would create and complete for the pods in a set of files. */

import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import type { Volume, VolumeClaim } from '../../core/model/cluster/model.ts';
import { reduceStorageClass, reduceVolume, reduceVolumeClaim } from '../../core/model/cluster/reduce-storage.ts';
import {
  canProvision,
  defaultAmong,
  isReservedFor,
  satisfies,
  unclaimedAmong,
} from '../../core/model/cluster/volume-matching.ts';
import { type Checked, ofKind } from './kinds.ts';
import type { ClaimTemplate } from './pod-schema.ts';

type Claim = Checked<'PersistentVolumeClaim'>;

export const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
const LEGACY_CLASS = 'volume.beta.kubernetes.io/storage-class';
const UNNAMED_DEFAULT = '(default)';

export function claimFrom({ spec = {} }: ClaimTemplate, namespace: string | undefined, name: string): Claim {
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { namespace, name }, spec };
}

export function ephemeralClaims({ metadata, spec }: Checked<'Pod'>): Claim[] {
  return (spec.volumes ?? []).flatMap(({ name, ephemeral }) =>
    ephemeral ? claimFrom(ephemeral.volumeClaimTemplate, metadata.namespace, `${metadata.name}-${name}`) : [],
  );
}

/**
 * Gives claims their default class, and binds those that name a volume or do not wait for their pod. A class that
 * is not in the input, and has no volume there, is taken to make volumes wherever the pod lands, as the usual EBS classes do.
 */
export function settleClaims(
  given: readonly Claim[],
  objects: readonly KubeObject[],
  ephemeral: readonly Claim[] = [],
): { claims: Claim[]; volumes: KubeObject[]; assumedClasses: KubeObject[] } {
  const classes = ofKind(objects, 'StorageClass');
  const known = new Map(classes.map((storageClass) => [storageClass.metadata.name, storageClass]));
  const byDefault = defaultAmong(classes.map(reduceStorageClass))?.name;
  const unclaimed = unclaimedAmong(ofKind(objects, 'PersistentVolume').map(reduceVolume), given.map(reduceVolumeClaim));
  const volumes: KubeObject[] = [];
  const claims = given.map((claim): Claim => {
    const isStuck = claim.status?.phase === 'Pending';
    if (claim.spec.volumeName) return isStuck ? claim : boundTo(claim, claim.spec.volumeName);
    const named = claim.metadata.annotations?.[LEGACY_CLASS] ?? claim.spec.storageClassName ?? byDefault;
    const classed = { ...claim, spec: { ...claim.spec, storageClassName: named ?? UNNAMED_DEFAULT } };
    const storageClass = known.get(named ?? '');
    if (isStuck || storageClass?.volumeBindingMode === 'WaitForFirstConsumer') return classed;
    const reduced = { ...reduceVolumeClaim(claim), storageClassName: named || undefined };
    const existing = takeVolume(unclaimed, reduced);
    if (existing) return boundTo(claim, existing.name);
    if (!storageClass || !canProvision({ driver: storageClass.provisioner }, reduced)) return classed;
    const volume = volumeFor(claim, storageClass);
    volumes.push(volume);
    return boundTo(classed, volume.metadata.name);
  });
  const wanted = new Set(claims.flatMap(({ spec }) => (!spec.volumeName && spec.storageClassName) || []));
  // An ephemeral claim is made anew whenever its pod moves, so its class is needed even if it is bound.
  for (const { spec } of ephemeral) wanted.add(spec.storageClassName || byDefault || UNNAMED_DEFAULT);
  const assumedClasses = [...wanted]
    .filter((name) => !known.has(name))
    .map((name) => ({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name, annotations: name === UNNAMED_DEFAULT ? { [DEFAULT_CLASS]: 'true' } : undefined },
      provisioner: 'ebs.csi.aws.com',
      volumeBindingMode: 'WaitForFirstConsumer',
    }));
  return { claims, volumes, assumedClasses };
}

/** Takes the volume that the claim would bind out of the list. */
function takeVolume(unclaimed: Volume[], claim: VolumeClaim): Volume | undefined {
  const reserved = unclaimed.findIndex((volume) => isReservedFor(volume, claim));
  const position = reserved >= 0 ? reserved : unclaimed.findIndex((volume) => satisfies(volume, claim));
  return position >= 0 ? unclaimed.splice(position, 1)[0] : undefined;
}

function boundTo({ metadata, spec, ...rest }: Claim, volumeName: string): Claim {
  const annotations = { [BIND_COMPLETED]: 'yes', ...metadata.annotations };
  return { ...rest, metadata: { ...metadata, annotations }, spec: { ...spec, volumeName } };
}

/** Its zone, if it has one, cannot be known, so it can be reached from wherever its class allows. */
function volumeFor(
  { metadata, spec }: Claim,
  { provisioner, allowedTopologies = [] }: Checked<'StorageClass'>,
): KubeObject {
  const nodeSelectorTerms = allowedTopologies.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map((expression) => ({ ...expression, operator: 'In' })),
  }));
  const nodeAffinity = nodeSelectorTerms.length > 0 ? { required: { nodeSelectorTerms } } : undefined;
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `pvc-${metadata.namespace}.${metadata.name}` },
    spec: { csi: { driver: provisioner }, nodeAffinity, accessModes: spec.accessModes },
  };
}
