/** Tells people what a pass found: why each node stays, how rollouts stand, and what is amiss with a pool. */

import { ANNOTATION } from '../../apis/kubernetes/names.ts';
import { type NodePool, readNodePool } from '../../apis/manifests/node-pool.ts';
import { formatPath } from '../../apis/manifests/reading.ts';
import { memo } from '../../base/memo.ts';
import { quote } from '../../base/spelling.ts';
import { formatTime, HOUR_MS } from '../../base/time.ts';
import { budgetWarnings } from '../../decide/disruption/budget-warnings.ts';
import type { DisruptionView } from '../../decide/disruption/disruption-view.ts';
import { rolloutCondition } from '../../decide/disruption-methods/drift.ts';
import { decideRepairs } from '../../decide/disruption-methods/repair.ts';
import { decideScaling } from '../../decide/disruption-methods/static-pools.ts';
import { ignoredRules } from '../../decide/lint/annotations.ts';
import type { Cause } from '../../model/claim.ts';
import { podsWithDoNotDisrupt } from '../../model/cluster/lookups.ts';
import { protectedUntil } from '../../model/cluster/pods.ts';
import { isOwnPool, ownPoolOf } from '../../model/cluster/pool-provider.ts';
import { isOpen } from '../../model/move.ts';
import type { Context } from '../../ports/context.ts';
import { type KubeEvent, nodeEvent, recordEvents } from '../../providers/kube/events.ts';
import { type CurrentBlocker, readBlockersToUpdate, type StoredBlocker, saveBlockers } from '../../store/blockers.ts';
import { readPoolConditions, reportPoolCondition } from '../../store/pool-conditions.ts';
import { reportTroubles } from './troubles.ts';

type Blockers = ReadonlyMap<string, Cause>;

const NOT_YET: Cause = { reason: 'NotYetConsidered', message: 'The next search will consider it.' };
/** The search gives these to nodes that it has not tried. */
const UNREACHED = [NOT_YET.reason, 'AwaitsOtherMoves'];
/** These of its reasons hold for that search alone. */
const PASSING = ['BudgetSpent', 'TakesMovedPods', 'AwaitsRoom'];
/** Reasons that someone may want to act on. The rest are stored, and make no event. */
const BLOCKING = [
  'DoNotDisrupt',
  'PodDisruptionBudget',
  'Unreadable',
  'RolloutStopped',
  'NodePoolUnusable',
  'PodsHaveNoPlace',
  'NoReplacement',
];
/** The API server keeps an event for this long. */
const REPEAT_MS = HOUR_MS;

const warningsOf = new WeakMap<object, KubeEvent[]>();

/** `searched` has the blockers that the search found, if this pass ran one. Gives true if some are left to store. */
export async function report(
  context: Context,
  disruptionView: DisruptionView,
  blockers: Blockers,
  searched?: Blockers,
): Promise<boolean> {
  const { tables } = context;
  const repairBlockers = decideRepairs(disruptionView).flatMap(({ node, blocker, dueAt }) =>
    blocker && dueAt <= disruptionView.now ? [[node.name, blocker] as const] : [],
  );
  const stored = await readBlockersToUpdate(context, disruptionView.now);
  const current = blockersToStore(disruptionView, new Map([...blockers, ...repairBlockers]), searched, stored);
  const hasMore = await saveBlockers(tables, current, stored, disruptionView.now);
  if (disruptionView.facts.mode === 'shadow') return hasMore;
  await reportRollouts(context, disruptionView, blockers);
  const reasons = new Map(current.map(({ nodeName, reason }) => [nodeName, reason]));
  const unchanged = stored.filter(({ nodeName, reason }) => reasons.get(nodeName) === reason);
  await reportTroubles(context, disruptionView, unchanged);
  const events = [
    ...poolEvents(disruptionView),
    ...budgetEvents(disruptionView, current),
    ...replacementEvents(disruptionView),
    ...podEvents(disruptionView),
    ...blockerEvents(disruptionView, current),
    ...drainEvents(disruptionView),
    ...protectionEvents(disruptionView),
  ];
  await recordEvents(
    context,
    events.map((event) => ({ ...event, quietMs: REPEAT_MS })),
  );
  return hasMore;
}

function blockersToStore(
  { cluster, view }: DisruptionView,
  blockers: Blockers,
  searched: Blockers | undefined,
  stored: readonly StoredBlocker[],
): CurrentBlocker[] {
  const earlier = new Map(stored.filter((blocker) => blocker.searched).map((blocker) => [blocker.nodeName, blocker]));
  // One search reaches few of a large cluster's nodes. To unsay what the last said of the others would rewrite them all.
  const foundFor = (name: string): Cause | undefined => {
    const [before, now] = [earlier.get(name), searched?.get(name)];
    if (!searched) return before;
    return now && before && UNREACHED.includes(now.reason) && !PASSING.includes(before.reason) ? before : now;
  };
  return cluster.nodes
    .filter((node) => ownPoolOf(cluster, node) && !view.leaving.has(node.name))
    .map(({ name }) => {
      const { reason, message } = blockers.get(name) ?? foundFor(name) ?? NOT_YET;
      return { nodeName: name, reason, message, searched: !blockers.has(name) };
    });
}

async function reportRollouts(context: Context, disruptionView: DisruptionView, blockers: Blockers): Promise<void> {
  const stored = await readPoolConditions(context);
  for (const pool of disruptionView.view.pools) {
    const nodePool = pool.manifest.metadata.name;
    const condition = rolloutCondition(disruptionView, pool, blockers);
    const before = stored.find(
      (entry) => entry.nodePool === nodePool && entry.condition.type === condition.type,
    )?.condition;
    if (before?.reason === condition.reason && before?.message === condition.message) continue;
    await reportPoolCondition(context, { nodePool, condition });
  }
}

function blockerEvents({ cluster }: DisruptionView, all: readonly CurrentBlocker[]): KubeEvent[] {
  const byNode = new Map(all.map((blocker) => [blocker.nodeName, blocker]));
  return cluster.nodes.flatMap((node) => {
    const blocker = byNode.get(node.name);
    if (!blocker || UNREACHED.includes(blocker.reason)) return [];
    if (blocker.reason === 'NodeRepairBlocked')
      return [{ ...nodeEvent(node, blocker.reason, blocker.message), type: 'Warning' }];
    if (blocker.searched || blocker.reason === 'HoldsBuffer')
      return [nodeEvent(node, 'Unconsolidatable', blocker.message)];
    return BLOCKING.includes(blocker.reason) ? [nodeEvent(node, 'DisruptionBlocked', blocker.message)] : [];
  });
}

/** One for the pool, however many of its nodes wait. */
function budgetEvents({ view }: DisruptionView, all: readonly CurrentBlocker[]): KubeEvent[] {
  const waiting = all.filter(({ reason }) => reason === 'BudgetSpent');
  const spent = new Set(waiting.map(({ nodeName }) => view.claimOf.get(nodeName)?.nodePool));
  const message = 'No allowed disruptions due to blocking budget';
  return view.pools.flatMap(({ manifest }): KubeEvent[] =>
    spent.has(manifest.metadata.name)
      ? [{ ...poolWarning(manifest, 'DisruptionBlocked', message), type: 'Normal' }]
      : [],
  );
}

function replacementEvents({ facts, cluster }: DisruptionView): KubeEvent[] {
  const awaited = new Set(facts.moves.filter(isOpen).flatMap(({ replacements }) => replacements));
  if (awaited.size === 0) return [];
  const uids = new Map(
    cluster.claimObjects.filter(({ name }) => awaited.has(name)).map(({ name, uid }) => [name, uid]),
  );
  return facts.claims
    .filter(({ name, initializedAt }) => awaited.has(name) && initializedAt === undefined)
    .map(({ name }) => ({
      about: { kind: 'NodeClaim', name, uid: uids.get(name) },
      type: 'Normal',
      reason: 'DisruptionWaitingReadiness',
      message: 'Waiting on readiness to continue disruption',
    }));
}

/** For pods whose `do-not-disrupt` is a duration. Its end is told once, and not for as long as the pod runs. */
function protectionEvents({ cluster, view, now }: DisruptionView): KubeEvent[] {
  return podsWithDoNotDisrupt(cluster).flatMap((pod): KubeEvent[] => {
    const { namespace, name, uid, nodeName = '' } = pod;
    const until = protectedUntil(pod);
    if (!Number.isFinite(until) || until + REPEAT_MS <= now || pod.finished || !view.claimOf.has(nodeName)) return [];
    const [reason, verb] =
      until > now ? ['DoNotDisruptUntil', 'will elapse'] : ['DoNotDisruptGracePeriodElapsed', 'elapsed'];
    const message = `The ${ANNOTATION.doNotDisrupt} grace period ${verb} at ${formatTime(until)}`;
    return [{ about: { kind: 'Pod', namespace, name, uid }, type: 'Normal', reason, message }];
  });
}

function drainEvents({ cluster, view }: DisruptionView): KubeEvent[] {
  return cluster.nodes.flatMap((node): KubeEvent[] => {
    const paused = view.claimOf.get(node.name)?.deletion?.paused;
    return paused ? [{ ...nodeEvent(node, paused.reason, paused.message), type: 'Warning' }] : [];
  });
}

/** Its author believes the pod to be protected, and it is not. */
function podEvents({ cluster, view }: DisruptionView): KubeEvent[] {
  return podsWithDoNotDisrupt(cluster).flatMap((pod): KubeEvent[] => {
    const { namespace, name, uid, nodeName = '', doNotDisrupt = 'false' } = pod;
    if (doNotDisrupt === 'false' || protectedUntil(pod) > 0 || !view.claimOf.has(nodeName)) return [];
    const message = `${ANNOTATION.doNotDisrupt} is ${quote(doNotDisrupt)}, which has no effect. Fix: write "true", or a duration such as 1h30m.`;
    const about = { kind: 'Pod', namespace, name, uid } as const;
    return [{ about, type: 'Warning', reason: 'InvalidDoNotDisruptAnnotation', message }];
  });
}

function poolEvents(disruptionView: DisruptionView): KubeEvent[] {
  const warnings = disruptionView.cluster.nodePools
    .filter(isOwnPool)
    .flatMap((object) => memo(warningsOf, object, () => manifestWarnings(object)));
  const shortfalls = decideScaling(disruptionView).flatMap(({ pool, message, shortfall }) =>
    shortfall ? [poolWarning(pool.manifest, 'ReplicasUnmet', `${message} ${shortfall}`)] : [],
  );
  return [...warnings, ...shortfalls];
}

function manifestWarnings(object: unknown): KubeEvent[] {
  const reading = readNodePool(object);
  if (!reading.ok) return [];
  const pool = reading.value;
  const ignored = ignoredRules(pool.metadata.annotations?.[ANNOTATION.lintIgnore]);
  return budgetWarnings(pool)
    .filter(({ rule }) => !ignored.includes(rule))
    .map(({ path, message, fix }) =>
      poolWarning(pool, 'SuspiciousBudget', `${formatPath(path)}: ${message} Fix: ${fix}`),
    );
}

function poolWarning({ metadata: { name, uid } }: NodePool, reason: string, message: string): KubeEvent {
  return { about: { kind: 'NodePool', name, uid }, type: 'Warning', reason, message };
}
