/** kube-scheduler's VolumeRestrictions, VolumeBinding, VolumeZone and NodeVolumeLimits. */

import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import type { NodeSelectorTerm } from '../../../core/apis/kubernetes/objects.ts';
import type { ApiServer } from '../api-server.ts';
import { bind, inZone, provision } from '../controllers/storage.ts';
import { isFinished, type NodeObject, type VolumeObject } from '../objects.ts';
import {
  allowedTermsOf,
  type ClaimObject,
  canProvision,
  claimKeysOf,
  driverOfClaim,
  storageClassOf,
  volumeOf,
  volumesMatching,
  waitsForConsumer,
} from '../volumes.ts';
import type { NodeInfo } from './node-info.ts';
import { matchesTerm } from './node-matching.ts';

/** Each label of a volume's zone or region, with the label of a node that stands in for it. */
const ZONE_LABELS: readonly (readonly [string, string])[] = [
  [LABEL.zone, LABEL.zone],
  [LABEL.region, LABEL.region],
  ['failure-domain.beta.kubernetes.io/zone', LABEL.zone],
  ['failure-domain.beta.kubernetes.io/region', LABEL.region],
];

/** For each claim that waits for its pod, a volume made beforehand or, with none, a new one. */
type Bindings = Map<ClaimObject, VolumeObject | undefined>;

export function volumeFilters(api: ApiServer, claimKeys: readonly string[]): ((node: NodeInfo) => boolean)[] {
  if (claimKeys.length === 0) return [];
  if (!claimKeys.every((key) => isUsable(api, key))) return [() => false];
  const bound = claimKeys.flatMap((key) => volumeOf(api, api.get('PersistentVolumeClaim', key)) ?? []);
  const bindingsOn = bindingFinder(api, claimKeys);
  return [
    ({ node }) => bound.every((volume) => reaches(node, volume) && isInZoneOf(node, volume)),
    ({ node }) => bindingsOn(node) !== undefined,
    (node) => isWithinLimits(api, claimKeys, node),
  ];
}

/** Done before the pod itself is bound. */
export function bindVolumes(api: ApiServer, claimKeys: readonly string[], node: NodeObject): void {
  for (const [claim, volume] of bindingFinder(api, claimKeys)(node) ?? []) {
    if (volume) bind(api, claim, volume);
    else provision(api, claim, inZone(node.metadata.labels?.[LABEL.zone] ?? ''));
  }
}

function isUsable(api: ApiServer, claimKey: string): boolean {
  const claim = api.get('PersistentVolumeClaim', claimKey);
  if (!claim || claim.metadata.deletionTimestamp) return false;
  if (claim.spec?.accessModes?.includes('ReadWriteOncePod')) {
    const placed = api.all('Pod').filter((pod) => pod.spec.nodeName && !isFinished(pod));
    if (placed.some((pod) => claimKeysOf(pod).includes(claimKey))) return false;
  }
  if (claim.spec?.volumeName) return volumeOf(api, claim) !== undefined;
  const storageClass = storageClassOf(api, claim);
  return storageClass !== undefined && waitsForConsumer(storageClass);
}

function bindingFinder(api: ApiServer, claimKeys: readonly string[]): (node: NodeObject) => Bindings | undefined {
  const waiting = [...new Set(claimKeys)]
    .flatMap((key) => api.get('PersistentVolumeClaim', key) ?? [])
    .filter(({ spec }) => !spec?.volumeName)
    .map((claim) => ({ claim, volumes: volumesMatching(api, claim), storageClass: storageClassOf(api, claim) }))
    // The largest request has the fewest volumes to choose from.
    .sort((a, b) => a.volumes.length - b.volumes.length);
  return (node) => {
    const bindings: Bindings = new Map();
    for (const { claim, volumes, storageClass } of waiting) {
      const taken = [...bindings.values()];
      const volume = volumes.find((it) => !taken.includes(it) && reaches(node, it));
      const canMake = storageClass && canProvision(storageClass, claim) && meets(node, allowedTermsOf(storageClass));
      if (!volume && !canMake) return undefined;
      bindings.set(claim, volume);
    }
    return bindings;
  };
}

function meets(node: NodeObject, terms: readonly NodeSelectorTerm[]): boolean {
  return terms.length === 0 || terms.some((term) => matchesTerm(term, node));
}

function reaches(node: NodeObject, { spec }: VolumeObject): boolean {
  return meets(node, spec?.nodeAffinity?.required?.nodeSelectorTerms ?? []);
}

function isInZoneOf({ metadata: { labels = {} } }: NodeObject, volume: VolumeObject): boolean {
  if (ZONE_LABELS.every(([key]) => labels[key] === undefined)) return true;
  return ZONE_LABELS.every(([key, standIn]) => {
    const allowed = volume.metadata.labels?.[key]?.split('__');
    return !allowed || allowed.includes(labels[key] ?? labels[standIn] ?? '');
  });
}

/** Only a driver that the pod adds a volume of can refuse it. */
function isWithinLimits(api: ApiServer, claimKeys: readonly string[], { name, pods }: NodeInfo): boolean {
  const drivers = api.get('CSINode', name)?.spec?.drivers ?? [];
  const attached = new Set([...pods.values()].flatMap(({ info }) => info.claimKeys));
  const added = [...new Set(claimKeys)].filter((key) => !attached.has(key));
  return drivers.every(({ name: driver, allocatable }) => {
    const countIn = (keys: readonly string[]): number =>
      keys.filter((key) => driverOfClaim(api, key) === driver).length;
    const more = countIn(added);
    return more === 0 || more + countIn([...attached]) <= (allocatable?.count ?? Number.POSITIVE_INFINITY);
  });
}
