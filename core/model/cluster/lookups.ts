/**
 * Finds a cluster's objects without a search of its lists. Each result is in the order of its list, and the work for a
 * new snapshot or a planned change follows what has changed.
 */

import type { LabelSelector } from '../../apis/kubernetes/objects.ts';
import { labelValue, requiredLabelOf } from '../../apis/kubernetes/selectors.ts';
import { grouping, selection } from '../../base/list-index.ts';
import { memo, memoByText } from '../../base/memo.ts';
import type { Cluster, Pod, PodShape, Volume, VolumeClaim } from './model.ts';
import { isMovable, isProvisionable, podId } from './pods.ts';

type Pods = Pick<Cluster, 'pods'>;

interface ShapeCount {
  readonly shape: PodShape;
  readonly count: number;
}

/** Each costs a pass over all pods. Selectors seldom use more than a few. */
const MAX_INDEXED_LABEL_KEYS = 200;

const byNode = grouping(({ nodeName }: Pod) => nodeName);
const byNamespace = grouping(({ namespace }: Pod) => namespace);
const byLabel = memoByText(MAX_INDEXED_LABEL_KEYS, (key) => grouping(({ labels }: Pod) => labelValue(labels, key)));
const byShape = grouping(({ shape }: Pod) => shape.id);
const byOwner = grouping(ownerIdOf);
const byClaim = grouping(({ namespace, volumeClaims }: Pod) => volumeClaims.map((name) => `${namespace}/${name}`));
const byAntiAffinity = grouping(antiAffinityOf);
const unbound = selection(({ nodeName }: Pod) => nodeName === undefined);
const shapeCounts = new WeakMap<readonly Pod[], ShapeCount[]>();
const annotated = selection(({ doNotDisrupt }: Pod) => doNotDisrupt !== undefined);
const claimsById = grouping<VolumeClaim, string>(podId);
const volumesByName = grouping(({ name }: Volume) => name);

/** Finished pods too. */
export function podsOn({ pods }: Pods, nodeName: string): readonly Pod[] {
  return byNode(pods).get(nodeName);
}

/** The bound pods, node by node. A node may have gone. */
export function podsOfEachNode({ pods }: Pods): (readonly Pod[])[] {
  return byNode(pods).all();
}

export function unboundPods({ pods }: Pods): readonly Pod[] {
  return unbound(pods);
}

/** Those that kube-scheduler has found no node for. */
export function provisionablePods({ pods }: Pods): Pod[] {
  return unbound(pods).filter(isProvisionable);
}

/** Whatever the annotation's value. */
export function podsWithDoNotDisrupt({ pods }: Pods): readonly Pod[] {
  return annotated(pods);
}

export function podsLabelled({ pods }: Pods, key: string, value: string): readonly Pod[] {
  return byLabel(key)(pods).get(value);
}

/** The pods of the namespace that the selector matches, and perhaps others of it. */
export function podsToMatch(cluster: Pods, namespace: string, selector: LabelSelector | undefined): readonly Pod[] {
  const label = requiredLabelOf(selector);
  if (!label) return byNamespace(cluster.pods).get(namespace);
  return podsLabelled(cluster, ...label).filter((pod) => pod.namespace === namespace);
}

export function namespacesWithPods({ pods }: Pods): string[] {
  return byNamespace(pods)
    .all()
    .flatMap(([first]) => first?.namespace ?? []);
}

/** How many movable pods there are of each shape that has any. */
export function movableByShape({ pods }: Pods): ShapeCount[] {
  const countOf = (alike: readonly Pod[]): ShapeCount[] => {
    const movable = alike.filter(isMovable);
    return movable.slice(0, 1).map(({ shape }) => ({ shape, count: movable.length }));
  };
  return byShape(pods)
    .all()
    .flatMap((alike) => memo(shapeCounts, alike, () => countOf(alike)));
}

export function podsOfShape({ pods }: Pods, shapeId: string): readonly Pod[] {
  return byShape(pods).get(shapeId);
}

/** The pods that have this one's owner. None if it has no owner. */
export function podsOfSameOwner({ pods }: Pods, pod: Pod): readonly Pod[] {
  return byOwner(pods).get(ownerIdOf(pod) ?? '');
}

function ownerIdOf({ namespace, owner }: Pod): string | undefined {
  return owner && `${namespace}/${owner.kind}/${owner.name}`;
}

/** `claim` is the `namespace/name` of a PersistentVolumeClaim. */
export function podsUsing({ pods }: Pods, claim: string): readonly Pod[] {
  return byClaim(pods).get(claim);
}

/** The pods that are bound, active and have a required anti-affinity, in groups whose terms select the same pods. */
export function antiAffinityGroups({ pods }: Pods): (readonly Pod[])[] {
  return byAntiAffinity(pods).all();
}

function antiAffinityOf({ namespace, labels, shape, nodeName, finished, deletedAt }: Pod): string | undefined {
  const terms = shape.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (!terms?.length || !nodeName || finished || deletedAt !== undefined) return undefined;
  let key = `${namespace} ${shape.id}`;
  for (const { matchLabelKeys = [], mismatchLabelKeys = [] } of terms) {
    for (const name of [...matchLabelKeys, ...mismatchLabelKeys]) key += ` ${labelValue(labels, name) ?? '?'}`;
  }
  return key;
}

export function findVolumeClaim({ volumeClaims }: Pick<Cluster, 'volumeClaims'>, id: string): VolumeClaim | undefined {
  return claimsById(volumeClaims).get(id).at(-1);
}

export function findVolume({ volumes }: Pick<Cluster, 'volumes'>, name: string): Volume | undefined {
  return volumesByName(volumes).get(name).at(-1);
}
