/**
 * Caches the `OfferIndex`. Building it is most of the work of a small plan, and its inputs seldom change between plans.
 */

import { isStatic } from '../../apis/manifests/node-pool.ts';
import { digest } from '../../base/digest.ts';
import { memo } from '../../base/memo.ts';
import type { DaemonSet, Pod } from '../../model/cluster/model.ts';
import { EBS_DRIVER } from '../../model/cluster/volume-matching.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import type { PlanInput } from '../../model/plan.ts';
import { indexOf } from './cluster-index.ts';
import { OfferIndex } from './offer-sets.ts';
import { buildOffers, type Source } from './offers.ts';
import { resourcesOf, shapesOf } from './pod-classes.ts';
import { labelNeedsOf, templatesOf } from './templates.ts';
import { EBS_VOLUMES } from './vectors.ts';
import { volumesOf } from './volumes.ts';

const MAX_INDEXES = 8;
/** An index that has cached more sets than this is built anew. */
const MAX_INDEX_SIZE = 4000;

const offerIndexes = new WeakMap<readonly InstanceType[], Map<string, OfferIndex>>();
/** Numbers each array of types, so that a key can name it without listing its contents. */
const typeListIds = new WeakMap<readonly InstanceType[], number>();
let typeListCount = 0;
const digests = new WeakMap<object, string>();

/** What the pools offer these pods. A static pool offers nothing. */
export function offerIndexOf({ cluster, pods, pools }: Pick<PlanInput, 'cluster' | 'pods' | 'pools'>): OfferIndex {
  const shapes = shapesOf(pods);
  const labelNeeds = labelNeedsOf(shapes, cluster.nodes);
  const sources = pools
    .filter(({ manifest }) => !isStatic(manifest))
    .flatMap(({ manifest, instanceTypes }) =>
      templatesOf(manifest, labelNeeds).map((template) => ({ template, instanceTypes })),
    );
  const usesEbs = (pod: Pod) =>
    pod.volumeClaims.length > 0 && volumesOf(pod, indexOf(cluster)).some(({ driver }) => driver === EBS_DRIVER);
  return offerIndexFor(sources, cluster.daemonSets, [
    ...resourcesOf(shapes),
    ...(pods.some(usesEbs) ? [EBS_VOLUMES] : []),
  ]);
}

function offerIndexFor(
  sources: readonly Source[],
  daemonSets: readonly DaemonSet[],
  resources: readonly string[],
): OfferIndex {
  const recent = memo(offerIndexes, sources[0]?.instanceTypes ?? [], () => new Map<string, OfferIndex>());
  const key = JSON.stringify([
    sources.map(({ template, instanceTypes }) => [
      memo(digests, template, () => digest(template)),
      memo(typeListIds, instanceTypes, () => typeListCount++),
    ]),
    memo(digests, daemonSets, () =>
      digest(daemonSets.map(({ namespace, name, labels, shape }) => [namespace, name, labels, shape.id])),
    ),
    resources,
  ]);
  const known = recent.get(key);
  const offerIndex =
    known && known.size <= MAX_INDEX_SIZE
      ? known
      : new OfferIndex(buildOffers(sources, daemonSets, resources), resources);
  // A Map keeps the order of insertion, so this leaves the least recently used first.
  recent.delete(key);
  recent.set(key, offerIndex);
  for (const oldest of [...recent.keys()].slice(0, -MAX_INDEXES)) recent.delete(oldest);
  return offerIndex;
}
