/** Tells the pods that wait through some fault from those that the manifests mean to wait. In doubt it is a fault. */

import { LABEL, WELL_KNOWN_LABELS } from '../../apis/kubernetes/names.ts';
import type { Requirement } from '../../apis/kubernetes/objects.ts';
import { allowsValue } from '../../apis/kubernetes/selectors.ts';
import { isStatic, type NodePool, readNodePool } from '../../apis/manifests/node-pool.ts';
import { memo } from '../../base/memo.ts';
import { provisionablePods } from '../../model/cluster/lookups.ts';
import type { Cluster, Pod, PodShape } from '../../model/cluster/model.ts';
import { isOwnPool } from '../../model/cluster/pool-provider.ts';
import type { PoolSet } from '../provisioning/pools.ts';
import { indexOf } from '../scheduling/cluster-index.ts';
import { RemainingLimits } from '../scheduling/limits.ts';
import { offerIndexOf } from '../scheduling/offer-index-cache.ts';
import { classify } from '../scheduling/pod-classes.ts';
import { offersMeetingAny } from '../scheduling/pod-constraints.ts';
import { blockingTaint, canonicalKey, NODE_NAME, readerOf, requiredTerms } from '../scheduling/requirements.ts';
import { labelNeedsOf, type Template, templatesOf } from '../scheduling/templates.ts';
import { fits } from '../scheduling/vectors.ts';

type Pools = Pick<PoolSet, 'pools' | 'headroom'>;

/**
 * The unschedulable pods that tenon owes a node: all but those that no pool is meant for, and those that wait at a
 * limit. `poolsOf` is called only if there is such a pod to judge.
 */
export function podsOwedNodes(cluster: Cluster, poolsOf: () => Pools): Pod[] {
  const meant = provisionablePods(cluster).filter(meantForTest(cluster));
  const atLimit = new Set(meant.length > 0 ? podsAtLimit(meant, cluster, poolsOf()) : []);
  return meant.filter((pod) => !atLimit.has(pod));
}

/** From the manifests alone, since a pool whose class is broken, or whose types are sold out, is still meant. */
function meantForTest({ nodePools }: Cluster): (pod: Pod) => boolean {
  const readings = nodePools.filter(isOwnPool).map(readNodePool);
  const pools = readings.flatMap((reading) => (reading.ok ? [reading.value] : []));
  // An invalid pool may be meant for any pod, and nobody runs tenon meaning to have none.
  if (pools.length === 0 || pools.length < readings.length) return () => true;
  const known = new Map<string, boolean>();
  return ({ shape }) => memo(known, shape.id, () => pools.some((pool) => isMeantFor(pool, shape)));
}

function isMeantFor(pool: NodePool, shape: PodShape): boolean {
  if (isStatic(pool) || blockingTaint(shape, pool.spec.template.spec.taints ?? [])) return false;
  return templatesOf(pool, labelNeedsOf([shape], [])).some((template) =>
    requiredTerms(shape).some((term) => term.every((requirement) => mayMeet(template, requirement))),
  );
}

function mayMeet({ labels, requirements }: Template, wanted: Requirement): boolean {
  const key = canonicalKey(wanted.key);
  if (key === LABEL.hostname || key === NODE_NAME) return wanted.operator !== 'In';
  if (key === LABEL.registered || key === LABEL.initialized) return allowsValue(wanted, 'true');
  const value = readerOf(labels)(wanted.key);
  if (value !== undefined || !WELL_KNOWN_LABELS.has(key)) return allowsValue(wanted, value);
  const both = [wanted, ...requirements.filter((own) => canonicalKey(own.key) === key)];
  const listed = both.find(({ operator }) => operator === 'In')?.values;
  return listed?.some((each) => both.every((requirement) => allowsValue(requirement, each))) ?? true;
}

/** Some node on offer would hold them, and each such node would break a limit. */
function podsAtLimit(pods: readonly Pod[], cluster: Cluster, { pools, headroom }: Pools): Pod[] {
  const limits = new RemainingLimits({ pools, headroom });
  if (!limits.limited) return [];
  const offerIndex = offerIndexOf({ cluster, pods, pools });
  return classify(pods, offerIndex.resources, indexOf(cluster)).flatMap(({ shape, size, pods: alike }) => {
    const holding = offersMeetingAny(offerIndex, requiredTerms(shape)).offers.filter(
      ({ template, room }) => fits(size, room) && !blockingTaint(shape, template.taints),
    );
    return holding.length > 0 && holding.every((offer) => limits.brokenBy(offer)) ? alike : [];
  });
}
