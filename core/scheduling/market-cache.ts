/** Building the market is most of the work for a few pods, and its inputs seldom change from one plan to the next. */

import type { InstanceType } from '../capacity/model.ts';
import type { DaemonSet, Pod } from '../cluster/model.ts';
import { EBS_DRIVER } from '../cluster/volume-matching.ts';
import { isStatic } from '../manifests/node-pool.ts';
import { memo } from '../memo.ts';
import { indexOf } from './cluster-index.ts';
import type { PlanInput } from './model.ts';
import { Market } from './offer-sets.ts';
import { buildOffers, type Source } from './offers.ts';
import { resourcesOf, shapesOf } from './pod-classes.ts';
import { labelDemandOf, templatesOf } from './templates.ts';
import { EBS_VOLUMES } from './vectors.ts';
import { volumesOf } from './volumes.ts';

const MAX_MARKETS = 8;
/** A market that has remembered more sets than this is built anew. */
const MAX_MARKET_SIZE = 4000;

const markets = new WeakMap<readonly InstanceType[], Map<string, Market>>();
/** Numbers each array of types, so that a key can name it without listing its contents. */
const typeListIds = new WeakMap<readonly InstanceType[], number>();
let typeListCount = 0;

/** What the pools offer these pods. A static pool offers nothing. */
export function marketOf({ cluster, pods, pools }: Pick<PlanInput, 'cluster' | 'pods' | 'pools'>): Market {
  const shapes = shapesOf(pods);
  const labelDemand = labelDemandOf(shapes, cluster.nodes);
  const sources = pools
    .filter(({ manifest }) => !isStatic(manifest))
    .flatMap(({ manifest, instanceTypes }) =>
      templatesOf(manifest, labelDemand).map((template) => ({ template, instanceTypes })),
    );
  const usesEbs = (pod: Pod) =>
    pod.volumeClaims.length > 0 && volumesOf(pod, indexOf(cluster)).some(({ driver }) => driver === EBS_DRIVER);
  return marketFor(sources, cluster.daemonSets, [...resourcesOf(shapes), ...(pods.some(usesEbs) ? [EBS_VOLUMES] : [])]);
}

function marketFor(sources: readonly Source[], daemonSets: readonly DaemonSet[], resources: readonly string[]): Market {
  const recent = memo(markets, sources[0]?.instanceTypes ?? [], () => new Map<string, Market>());
  const key = JSON.stringify([
    sources.map(({ template, instanceTypes }) => [template, memo(typeListIds, instanceTypes, () => typeListCount++)]),
    daemonSets.map(({ namespace, name, labels, shape }) => [namespace, name, labels, shape.id]),
    resources,
  ]);
  const known = recent.get(key);
  const market =
    known && known.size <= MAX_MARKET_SIZE ? known : new Market(buildOffers(sources, daemonSets, resources), resources);
  // A Map keeps the order of insertion, so this leaves the least recently used first.
  recent.delete(key);
  recent.set(key, market);
  for (const oldest of [...recent.keys()].slice(0, -MAX_MARKETS)) recent.delete(oldest);
  return market;
}
