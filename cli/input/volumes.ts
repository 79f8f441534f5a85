/** The volume claims that controllers would create and complete for the pods in a set of files. */

import type { KubeObject } from '../../core/kubernetes/objects.ts';
import { type Checked, ofKind } from './kinds.ts';
import type { ClaimTemplate } from './pod-schema.ts';

type Claim = Checked<'PersistentVolumeClaim'>;

const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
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
 * Gives claims their default class, and binds those that name a volume. A class that is not in the input
 * is taken to make volumes wherever the pod lands, as the usual EBS classes do.
 */
export function settleClaims(
  given: readonly Claim[],
  objects: readonly KubeObject[],
): { claims: Claim[]; assumedClasses: KubeObject[] } {
  const classes = ofKind(objects, 'StorageClass');
  const known = new Set(classes.map(({ metadata }) => metadata.name));
  const byDefault =
    classes.findLast(({ metadata }) => metadata.annotations?.[DEFAULT_CLASS] === 'true')?.metadata.name ??
    UNNAMED_DEFAULT;
  const claims = given.map((claim): Claim => {
    const { metadata, spec } = claim;
    if (!spec.volumeName) return { ...claim, spec: { ...spec, storageClassName: spec.storageClassName ?? byDefault } };
    if (claim.status?.phase === 'Pending') return claim;
    return { ...claim, metadata: { ...metadata, annotations: { [BIND_COMPLETED]: 'yes', ...metadata.annotations } } };
  });
  const wanted = new Set(claims.flatMap(({ spec }) => (!spec.volumeName && spec.storageClassName) || []));
  const assumedClasses = [...wanted]
    .filter((name) => !known.has(name))
    .map((name) => ({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name },
      provisioner: 'ebs.csi.aws.com',
      volumeBindingMode: 'WaitForFirstConsumer',
    }));
  return { claims, assumedClasses };
}
