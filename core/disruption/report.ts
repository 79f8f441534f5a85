/** Tells people what a pass found: why each node stays, how rollouts stand, and what is amiss with a pool. */

import { protectedUntil } from '../cluster/pods.ts';
import type { Context } from '../context.ts';
import { HOUR_MS } from '../kubernetes/duration.ts';
import { ANNOTATION } from '../kubernetes/names.ts';
import { ignoredRules } from '../lint/annotations.ts';
import { type KubeEvent, recordEvents } from '../live/events.ts';
import { type NodePool, readNodePool } from '../manifests/node-pool.ts';
import { isOwnPool, ownPoolOf } from '../manifests/provider.ts';
import { formatPath } from '../manifests/reading.ts';
import { quote } from '../manifests/spelling.ts';
import { memo } from '../memo.ts';
import type { Cause } from '../state/claim.ts';
import { readPoolConditions, reportPoolCondition } from '../state/pool-conditions.ts';
import { budgetWarnings } from './budget-warnings.ts';
import { nodeEvent } from './events.ts';
import { decideRepairs } from './methods/repair.ts';
import { rolloutCondition } from './methods/rollout.ts';
import { decideScaling } from './methods/static-pools.ts';
import { readStays, type Stay, type StayNow, saveStays } from './stays.ts';
import type { Survey } from './survey.ts';
import { reportTroubles } from './troubles.ts';

type Holds = ReadonlyMap<string, Cause>;

const NOT_YET: Cause = { reason: 'NotYetConsidered', message: 'The next search will consider it.' };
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

/** `searched` holds the search's reasons, if this pass ran one. */
export async function report(context: Context, survey: Survey, holds: Holds, searched?: Holds): Promise<void> {
  const { tables } = context;
  const braked = decideRepairs(survey).flatMap(({ node, brake, dueAt }) =>
    brake && dueAt <= survey.now ? [[node.name, brake] as const] : [],
  );
  const stored = await readStays(tables);
  const stays = staysOf(survey, new Map([...holds, ...braked]), searched, stored);
  await saveStays(tables, stays, stored, survey.now);
  if (survey.facts.mode === 'shadow') return;
  await reportRollouts(context, survey, holds);
  const reasons = new Map(stays.map(({ nodeName, reason }) => [nodeName, reason]));
  const unchanged = stored.filter(({ nodeName, reason }) => reasons.get(nodeName) === reason);
  await reportTroubles(context, survey, unchanged);
  const events = [...poolEvents(survey), ...podEvents(survey), ...stayEvents(survey, stays), ...drainEvents(survey)];
  await recordEvents(
    context,
    events.map((event) => ({ ...event, quietMs: REPEAT_MS })),
  );
}

function staysOf(
  { cluster, view }: Survey,
  holds: Holds,
  searched: Holds | undefined,
  stored: readonly Stay[],
): StayNow[] {
  const found = searched ?? new Map(stored.filter((stay) => stay.searched).map((stay) => [stay.nodeName, stay]));
  return cluster.nodes
    .filter((node) => ownPoolOf(cluster, node) && !view.leaving.has(node.name))
    .map(({ name }) => {
      const { reason, message } = holds.get(name) ?? found.get(name) ?? NOT_YET;
      return { nodeName: name, reason, message, searched: !holds.has(name) };
    });
}

async function reportRollouts(context: Context, survey: Survey, holds: Holds): Promise<void> {
  const stored = await readPoolConditions(context.tables);
  for (const pool of survey.view.pools) {
    const nodePool = pool.manifest.metadata.name;
    const condition = rolloutCondition(survey, pool, holds);
    const before = stored.find(
      (entry) => entry.nodePool === nodePool && entry.condition.type === condition.type,
    )?.condition;
    if (before?.reason === condition.reason && before?.message === condition.message) continue;
    await reportPoolCondition(context, { nodePool, condition });
  }
}

function stayEvents({ cluster }: Survey, all: readonly StayNow[]): KubeEvent[] {
  const stays = new Map(all.map((stay) => [stay.nodeName, stay]));
  return cluster.nodes.flatMap((node) => {
    const stay = stays.get(node.name);
    if (!stay || stay.reason === NOT_YET.reason) return [];
    if (stay.reason === 'NodeRepairBlocked')
      return [{ ...nodeEvent(node, stay.reason, stay.message), type: 'Warning' }];
    if (stay.searched) return [nodeEvent(node, 'Unconsolidatable', stay.message)];
    return BLOCKING.includes(stay.reason) ? [nodeEvent(node, 'DisruptionBlocked', stay.message)] : [];
  });
}

function drainEvents({ cluster, view }: Survey): KubeEvent[] {
  return cluster.nodes.flatMap((node): KubeEvent[] => {
    const paused = view.claimOf.get(node.name)?.deletion?.paused;
    return paused ? [{ ...nodeEvent(node, paused.reason, paused.message), type: 'Warning' }] : [];
  });
}

/** Its author believes the pod to be protected, and it is not. */
function podEvents({ cluster, view }: Survey): KubeEvent[] {
  return cluster.pods.flatMap((pod): KubeEvent[] => {
    const { namespace, name, uid, nodeName = '', doNotDisrupt = 'false' } = pod;
    if (doNotDisrupt === 'false' || protectedUntil(pod) > 0 || !view.claimOf.has(nodeName)) return [];
    const message = `${ANNOTATION.doNotDisrupt} is ${quote(doNotDisrupt)}, which has no effect. Fix: write "true", or a duration such as 1h30m.`;
    const about = { kind: 'Pod', namespace, name, uid } as const;
    return [{ about, type: 'Warning', reason: 'InvalidDoNotDisruptAnnotation', message }];
  });
}

function poolEvents(survey: Survey): KubeEvent[] {
  const warnings = survey.cluster.nodePools
    .filter(isOwnPool)
    .flatMap((object) => memo(warningsOf, object, () => manifestWarnings(object)));
  const shortfalls = decideScaling(survey).flatMap(({ pool, message, shortfall }) =>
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
