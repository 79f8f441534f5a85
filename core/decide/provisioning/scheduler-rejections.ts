/**
 * kube-scheduler may refuse a pod on a node where it fits on paper, by a plugin or a rule that tenon cannot see.
 * The scheduler is right: a pod that stays pending beside such room gets a new node. If it is refused that one too,
 * the fault is not with the nodes, and it gets no other for hours.
 */

import { LABEL } from '../../apis/kubernetes/names.ts';
import { formatTime, HOUR_MS, SECOND_MS } from '../../base/time.ts';
import type { Claim } from '../../model/claim.ts';
import type { Pod } from '../../model/cluster/model.ts';
import type { Facts } from '../../model/facts.ts';
import { type FailedLaunch, podKeyOf } from '../../model/failed-launch.ts';
import type { Plan, PlanInput, Unplaced } from '../../model/plan.ts';
import type { ClusterView } from './cluster-view.ts';
import { isStarting } from './in-flight.ts';
import type { Avoidance } from './launch-backoff.ts';
import { describeFailure } from './launch-troubles.ts';

/** Well past the scheduler's longest backoff and the age of a healthy snapshot. */
const PATIENCE_MS = 45 * SECOND_MS;
/** Keeps the item small. One rejected pod is enough to plan all pending pods without the existing nodes. */
const MAX_REJECTIONS = 200;
const FIRST_RETRY_MS = 6 * HOUR_MS;
const LONGEST_RETRY_MS = 24 * HOUR_MS;

/** By the UID of each pending pod that fits on a running node, the time of the snapshot in which it first did. */
export type Rejections = Readonly<Record<string, number>>;

export interface Refusal {
  /** The pods that kube-scheduler has left pending for `PATIENCE_MS`, though they fit. */
  readonly pods: readonly Pod[];
  /** The nodes to plan without: all but those that are starting, and those that were launched for these pods. */
  readonly closed: ReadonlySet<string>;
  /** Where they were refused. Their new node goes elsewhere if it can. */
  readonly zones: readonly Avoidance[];
}

/**
 * Gives the rejections to store after this plan, the `refusal` of those that have lasted too long, and the `spent` pods:
 * those that kube-scheduler has refused their new node as well, and that get no other for now.
 */
export function reviewRejections(
  plan: Plan,
  input: PlanInput,
  before: Rejections,
  { snapshot, claims, now }: Facts,
  { claimOf, failures, pools }: ClusterView,
): { readonly rejections: Rejections; readonly refusal?: Refusal; readonly spent: readonly Unplaced[] } {
  // A replacement is in flight for as long as the old node drains, which may be for ever.
  const inFlight = new Set(input.inFlight.map(({ claimName }) => claimName));
  const starting = new Set(
    claims.filter((claim) => inFlight.has(claim.name) && isStarting(claim, snapshot)).map(({ name }) => name),
  );
  const waiting = plan.placements.filter(({ pod, target }) => pod.nodeName === undefined && !starting.has(target));
  const since = (uid: string) => before[uid] ?? snapshot.currentAt;
  // A rejection lasts while its pod is pending, so that the node launched for it is known to be its one new node.
  const lasting = input.pods.filter(({ uid }) => before[uid] !== undefined);
  const rejected = [...new Set([...lasting, ...waiting.map(({ pod }) => pod)])].slice(0, MAX_REJECTIONS);
  const rejections = Object.fromEntries(rejected.map(({ uid }) => [uid, since(uid)]));
  const overdue = waiting.filter(({ pod }) => snapshot.currentAt - since(pod.uid) >= PATIENCE_MS);
  const refusals = failures.filter(({ refusedEverywhere }) => refusedEverywhere);
  const spent = overdue.flatMap(({ pod }) => whySpent(pod, refusals, now) ?? []);
  const isSpent = new Set(spent.map(({ pod }) => pod));
  const refused = overdue.filter(({ pod }) => !isSpent.has(pod));
  if (refused.length === 0) return { rejections, spent };

  const pods = refused.map(({ pod }) => pod);
  const lastRejectedAt = Math.max(...pods.map(({ uid }) => since(uid)));
  const isFailed = ({ name }: Claim) => refusals.some(({ claimName }) => claimName === name);
  const staysOpen = (claim?: Claim) =>
    claim !== undefined &&
    (starting.has(claim.name) || (claim.forRefused && claim.createdAt >= lastRejectedAt && !isFailed(claim)));
  const { nodes } = input.cluster;
  const closed = new Set(nodes.map(({ name }) => name).filter((name) => !staysOpen(claimOf.get(name))));
  const targets = new Set(refused.map(({ target }) => target));
  const refusedIn = new Set(nodes.flatMap(({ name, labels }) => (targets.has(name) ? (labels[LABEL.zone] ?? []) : [])));
  const zones = pools.flatMap(({ manifest }) =>
    [...refusedIn].map((zone) => ({ nodePool: manifest.metadata.name, zone })),
  );
  return { rejections, refusal: { pods, closed, zones }, spent };
}

function whySpent(pod: Pod, refusals: readonly FailedLaunch[], now: number): Unplaced | undefined {
  const own = refusals.filter(({ pods }) => pods.includes(podKeyOf(pod)));
  const last = own.at(-1);
  if (!last) return undefined;
  const rounds = new Set(own.map(({ plannedAt }) => plannedAt)).size;
  const until = last.failedAt + Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (rounds - 1));
  return now < until ? { pod, reason: describeFailure(last, `The next try is at ${formatTime(until)}.`) } : undefined;
}
