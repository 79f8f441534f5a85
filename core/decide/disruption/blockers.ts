/** What in the cluster forbids removing a node voluntarily. */

import { ANNOTATION } from '../../apis/kubernetes/names.ts';
import { groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import { formatTime } from '../../base/time.ts';
import type { Cause } from '../../model/claim.ts';
import { evictionVerdict } from '../../model/cluster/eviction.ts';
import { podsOn } from '../../model/cluster/lookups.ts';
import type { Cluster, DisruptionBudget, Node, Pod, UnreadableObject } from '../../model/cluster/model.ts';
import { isActive, isEvictedByDrain, podId, protectedUntil } from '../../model/cluster/pods.ts';
import { BUFFER_KINDS } from '../../model/cluster/watched.ts';
import { indexOf, usersByClaim } from '../scheduling/cluster-index.ts';
import { volumesInUse } from '../scheduling/volumes.ts';
import { guardedAmong } from './guarded-pods.ts';

/** Why a node stays. */
export interface Blocker extends Cause {
  /** When it ends by itself. */
  readonly until?: number;
}

export interface Waivers {
  /** Ignores PDBs and pods' `do-not-disrupt`, as drift does if the claim has a `terminationGracePeriod`. */
  readonly pods?: boolean;
  /** Whether a PDB that allows nothing now will allow this pod's eviction by the time that it is tried. */
  readonly budget?: (pod: Pod, budget: DisruptionBudget) => boolean;
}

/** Clusters may well lack these, and no removal depends on them. */
const OPTIONAL_KINDS: readonly string[] = ['NodeOverlay', 'NodeClaim', 'Deployment', 'Lease', ...BUFFER_KINDS];

interface ActivePods {
  readonly pods: readonly Pod[];
  /** Each PersistentVolumeClaim that several of them use, with those. */
  readonly sharers: readonly (readonly [claim: string, users: readonly Pod[]])[];
}

const activePods = new WeakMap<readonly Pod[], ActivePods>();

export function blockerOf(cluster: Cluster, node: Node, now: number, waivers: Waivers = {}): Blocker | undefined {
  if (node.annotations[ANNOTATION.doNotDisrupt] === 'true') {
    return { reason: 'DoNotDisrupt', message: `The node has the annotation ${ANNOTATION.doNotDisrupt}.` };
  }
  const { pods, sharers } = activePodsOn(cluster, node);
  const unknown = unknownAbout(cluster, node, pods);
  if (unknown || waivers.pods) return unknown;
  for (const pod of guardedAmong(pods, cluster.disruptionBudgets)) {
    const blocker = protectionOf(pod, now) ?? budgetBlocker(pod, cluster.disruptionBudgets, waivers);
    if (blocker) return blocker;
  }
  return sharedDiskBlocker(cluster, sharers);
}

/** Every round of every pass asks about every node, and few have changed. */
function activePodsOn(cluster: Cluster, { name }: Node): ActivePods {
  const all = podsOn(cluster, name);
  return memo(activePods, all, () => {
    const pods = all.filter(isActive);
    return { pods, sharers: [...usersByClaim(pods)].filter(([, users]) => users.length > 1) };
  });
}

/**
 * A successor cannot start while a pod on the old node has its disk. So a PDB must let all the pods of a shared
 * ReadWriteOnce disk go at once, or it would hold the last of them for good, waiting for the first.
 */
function sharedDiskBlocker(cluster: Cluster, sharers: ActivePods['sharers']): Blocker | undefined {
  for (const [claim, users] of sharers) {
    const volumes = users[0] ? volumesInUse(users[0], indexOf(cluster)) : [];
    if (!volumes.some((it) => it.claim === claim && it.exclusive)) continue;
    const verdicts = users.filter(isEvictedByDrain).map((pod) => evictionVerdict(pod, cluster.disruptionBudgets));
    const charged = verdicts.flatMap((verdict) => (verdict.kind === 'charged' ? verdict.budget : []));
    for (const [budget, { length }] of groupBy(charged, (it) => it)) {
      if (length <= budget.disruptionsAllowed) continue;
      const message = `${length} pods share the ReadWriteOnce claim ${claim} and must move together, but PDB ${podId(budget)} lets only ${budget.disruptionsAllowed} go at once.`;
      return { reason: 'PodDisruptionBudget', message };
    }
  }
  return undefined;
}

/** What could not be read may be the very thing that protects the node. */
function unknownAbout({ missingKinds, unreadable }: Cluster, node: Node, pods: readonly Pod[]): Blocker | undefined {
  const missing = missingKinds.find((kind) => !OPTIONAL_KINDS.includes(kind));
  if (missing) return { reason: 'Unreadable', message: `The API server does not serve ${missing} objects.` };
  const object = unreadable.find((candidate) => mayProtect(candidate, node, pods));
  if (!object) return undefined;
  const name = object.namespace ? `${object.namespace}/${object.name}` : object.name;
  return { reason: 'Unreadable', message: `${object.kind} ${name} cannot be read: ${object.cause}` };
}

function mayProtect({ kind, namespace, nodeName }: UnreadableObject, node: Node, pods: readonly Pod[]): boolean {
  if (kind === 'Pod') return nodeName === node.name;
  return kind === 'PodDisruptionBudget' && pods.some((pod) => pod.namespace === namespace && isEvictedByDrain(pod));
}

function protectionOf(pod: Pod, now: number): Blocker | undefined {
  const until = protectedUntil(pod);
  if (until <= now) return undefined;
  const message = `Pod ${podId(pod)} has the annotation ${ANNOTATION.doNotDisrupt}`;
  return Number.isFinite(until)
    ? { reason: 'DoNotDisrupt', message: `${message} until ${formatTime(until)}.`, until }
    : { reason: 'DoNotDisrupt', message: `${message}.` };
}

function budgetBlocker(pod: Pod, all: readonly DisruptionBudget[], waivers: Waivers): Blocker | undefined {
  const verdict = evictionVerdict(pod, all);
  if (verdict.kind === 'free' || verdict.kind === 'charged' || !isEvictedByDrain(pod)) return undefined;
  const reason = 'PodDisruptionBudget';
  if (verdict.kind === 'several') {
    const names = verdict.budgets.map(podId).join(', ');
    return { reason, message: `Pod ${podId(pod)} cannot be evicted, as several PDBs select it: ${names}.` };
  }
  if (waivers.budget?.(pod, verdict.budget)) return undefined;
  return { reason, message: `PDB ${podId(verdict.budget)} allows no eviction of pod ${podId(pod)}.` };
}
