/** Replaces a node that has to go whatever it costs: drifted, expired, or at risk of a spot interruption. */

import { ANNOTATION } from '../../apis/kubernetes/names.ts';
import { isStatic } from '../../apis/manifests/node-pool.ts';
import { groupBy } from '../../base/collections.ts';
import { formatTime, MINUTE_MS, parseDuration } from '../../base/time.ts';
import { type Cause, type Claim, expiryTime } from '../../model/claim.ts';
import type { Node } from '../../model/cluster/model.ts';
import type { PlanInput, PlannedNode, Pool } from '../../model/plan.ts';
import { allowanceOf, allows, disruptionBudgetBlocker, notReadyFirst } from '../disruption/allowances.ts';
import { type Blocker, blockerOf } from '../disruption/blockers.ts';
import { type DisruptionView, type ManagedNode, roomLeft } from '../disruption/disruption-view.ts';
import type { Verdict } from '../disruption/method.ts';
import { moveBlockerOf, podsThatStay } from '../disruption/move-blockers.ts';
import { withoutFailing } from '../provisioning/launch-backoff.ts';
import { planRehoming } from './rehoming.ts';
import { rolloutOf } from './rollout.ts';
import { staticReplacement } from './static-pools.ts';

/** Bounds a pass in which no node can be replaced. Later passes try the others. */
const MAX_SIMULATIONS = 40;
const URGENCY = ['Rebalance', 'Expired', 'Drifted'] as const;

export interface Need {
  readonly reason: (typeof URGENCY)[number];
  readonly message: string;
  readonly since: number;
}

export interface ReplacementCandidate extends ManagedNode {
  readonly need: Need;
}

export function needOf({ claim, node, pool }: ManagedNode, now: number): Need | undefined {
  const { rebalanceAt, drift } = claim;
  if (rebalanceAt !== undefined && pool.manifest.metadata.annotations?.[ANNOTATION.rebalance] === 'true') {
    return { reason: 'Rebalance', message: `EC2 recommended moving off node ${node.name}.`, since: rebalanceAt };
  }
  const expiresAt = gracefulExpiryTime(claim, pool);
  if (expiresAt <= now) {
    return { reason: 'Expired', message: `Node ${node.name} expired at ${formatTime(expiresAt)}.`, since: expiresAt };
  }
  return drift && { reason: 'Drifted', message: `${drift.reason}: ${drift.message}`, since: drift.since };
}

/** Infinity unless the pool has opted in. `lifecycle` deletes other claims the moment they expire. */
export function gracefulExpiryTime(claim: Claim, { manifest }: Pool): number {
  const graceMs = parseDuration(manifest.metadata.annotations?.[ANNOTATION.gracefulExpiry] ?? '') ?? 0;
  return graceMs > 0 ? expiryTime(claim) : Number.POSITIVE_INFINITY;
}

/** Proposes at most one move, as the next must be planned around it. */
export function decideReplacement(disruptionView: DisruptionView, due: readonly ReplacementCandidate[]): Verdict {
  const blockers = new Map<string, Blocker>();
  const eligible = [...groupBy(due, ({ pool }) => pool)].flatMap(([pool, managedNodes]) => {
    const allowance = allowanceOf(disruptionView, pool, 'Drifted');
    const { blocker: stopped, ...rollout } = rolloutOf(disruptionView, pool);
    return managedNodes.flatMap((managed) => {
      const { reason } = managed.need;
      const blocker =
        moveBlockerOf(disruptionView, managed, reason) ??
        (reason === 'Drifted' ? stopped : undefined) ??
        (allows(allowance, [managed.node]) ? undefined : disruptionBudgetBlocker(pool, allowance));
      if (blocker) blockers.set(managed.node.name, blocker);
      const isStuck = !blocker && blockerOf(disruptionView.cluster, managed.node, disruptionView.now) !== undefined;
      return blocker ? [] : [{ ...managed, isStuck, rollout: reason === 'Drifted' ? rollout : undefined }];
    });
  });
  // A node whose drain would have to wait comes after those that can go at once.
  eligible.sort(
    (a, b) =>
      compareUrgency(a, b) ||
      Number(a.isStuck) - Number(b.isStuck) ||
      notReadyFirst(a, b) ||
      a.need.since - b.need.since,
  );

  let base: PlanInput | undefined;
  const baseOnce = () => (base ??= baseAvoiding(disruptionView, due));
  for (const managed of takeTurns(eligible, disruptionView.now)) {
    const result = isStatic(managed.pool.manifest)
      ? staticReplacement(disruptionView, managed, baseOnce)
      : planReplacement(disruptionView, managed, baseOnce);
    if ('reason' in result) {
      blockers.set(managed.node.name, result);
      continue;
    }
    const { need, rollout } = managed;
    return {
      proposals: [{ reason: need.reason, message: need.message, remove: [managed], newNodes: result, rollout }],
      blockers,
    };
  }
  return { proposals: [], blockers };
}

function compareUrgency(a: ReplacementCandidate, b: ReplacementCandidate): number {
  const byReason = URGENCY.indexOf(a.need.reason) - URGENCY.indexOf(b.need.reason);
  return byReason || Number(a.pods.length > 0) - Number(b.pods.length > 0);
}

/** The most urgent, then a share of the rest that changes each minute, so that nodes which cannot go starve none. */
function takeTurns<T>(sorted: readonly T[], now: number): T[] {
  const share = MAX_SIMULATIONS / 2;
  const rest = sorted.slice(share);
  const start = rest.length > share ? (Math.floor(now / MINUTE_MS) * share) % rest.length : 0;
  return [...sorted.slice(0, share), ...[...rest.slice(start), ...rest.slice(0, start)].slice(0, share)];
}

function planReplacement(
  disruptionView: DisruptionView,
  managed: ReplacementCandidate,
  baseOf: () => PlanInput,
): readonly PlannedNode[] | Cause {
  const { claim, pods, need } = managed;
  if (pods.length === 0) return [];
  const all = baseOf();
  const pools = need.reason === 'Rebalance' ? all.pools.map((pool) => withoutSpotPool(pool, claim)) : all.pools;
  const sound = withoutFailing({ pools, failures: disruptionView.view.failures }, disruptionView.now);
  const preferred = planFrom({ ...all, pools: sound }, disruptionView, managed);
  const isAnyAvoided = sound.some((pool, index) => pool !== pools[index]);
  // The node has to go, so an offering that has failed lately is tried again if no other will do.
  return 'reason' in preferred && isAnyAvoided ? planFrom({ ...all, pools }, disruptionView, managed) : preferred;
}

function planFrom(
  base: PlanInput,
  disruptionView: DisruptionView,
  managed: ReplacementCandidate,
): readonly PlannedNode[] | Cause {
  const { pods, need } = managed;
  const forAll = planRehoming(base, managed);
  const staying = podsThatStay(disruptionView, managed, need.reason);
  if ('reason' in forAll || staying.length === 0) return forAll;
  // Those have been shown to have a place. `provision` launches it when they can go, or the deadline is near.
  const going = pods.filter((pod) => !staying.includes(pod));
  return planRehoming({ ...base, stillDraining: new Set([managed.node.name]) }, { ...managed, pods: going });
}

/** No pod goes to a node that is next to go. */
function baseAvoiding({ base, view }: DisruptionView, due: readonly ReplacementCandidate[]): PlanInput {
  const nextToGo = new Set(due.map(({ node }) => node.name));
  const originals = new Map(base.cluster.nodes.map((node) => [node.name, node]));
  const withNodes = (input: PlanInput, change: (node: Node) => Node): PlanInput => {
    const nodes = input.cluster.nodes.map((node) => (nextToGo.has(node.name) ? change(node) : node));
    return { ...input, cluster: { ...input.cluster, nodes } };
  };
  // The cordon keeps the pods that need a place already off them. It must not last, or a spread might not count them.
  const room = roomLeft(
    withNodes(base, (node) => ({ ...node, cordoned: true })),
    view,
  );
  const uncordoned = withNodes(room, (node) => originals.get(node.name) ?? node);
  return { ...uncordoned, closed: new Set([...(room.closed ?? []), ...nextToGo]) };
}

function withoutSpotPool(pool: Pool, { instance }: Claim): Pool {
  const instanceTypes = pool.instanceTypes.map((type) => {
    if (type.name !== instance?.instanceType) return type;
    const offerings = type.offerings.filter(
      ({ zone, capacityType }) => zone !== instance.zone || capacityType !== 'spot',
    );
    return { ...type, offerings };
  });
  return { ...pool, instanceTypes };
}
