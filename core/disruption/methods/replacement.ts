/** Replaces a node that has to go whatever it costs: drifted, expired, or at risk of a spot interruption. */

import type { Node } from '../../cluster/model.ts';
import { formatTime, MINUTE_MS, parseDuration } from '../../kubernetes/duration.ts';
import { ANNOTATION } from '../../kubernetes/names.ts';
import { isStatic } from '../../manifests/node-pool.ts';
import { groupBy } from '../../order.ts';
import type { PlanInput, PlannedNode, Pool } from '../../scheduling/model.ts';
import { type Cause, type Claim, expiryTime } from '../../state/claim.ts';
import { allowanceOf, allows, budgetHold, notReadyFirst } from '../allowances.ts';
import { type Blocker, blockerOf } from '../blockers.ts';
import { holdOf, podsThatStay } from '../holds.ts';
import { roomLeft } from '../prospect.ts';
import type { Member, Survey } from '../survey.ts';
import type { Verdict } from './model.ts';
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

export interface Needy extends Member {
  readonly need: Need;
}

export function needOf({ claim, node, pool }: Member, now: number): Need | undefined {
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
export function decideReplacement(survey: Survey, needy: readonly Needy[]): Verdict {
  const holds = new Map<string, Blocker>();
  const eligible = [...groupBy(needy, ({ pool }) => pool)].flatMap(([pool, members]) => {
    const allowance = allowanceOf(survey, pool, 'Drifted');
    const { hold: stopped, ...rollout } = rolloutOf(survey, pool);
    return members.flatMap((member) => {
      const { reason } = member.need;
      const hold =
        holdOf(survey, member, reason) ??
        (reason === 'Drifted' ? stopped : undefined) ??
        (allows(allowance, [member.node]) ? undefined : budgetHold(pool, allowance));
      if (hold) holds.set(member.node.name, hold);
      const isStuck = !hold && blockerOf(survey.cluster, member.node, survey.now) !== undefined;
      return hold ? [] : [{ ...member, isStuck, rollout: reason === 'Drifted' ? rollout : undefined }];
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
  const baseOnce = () => (base ??= baseAvoiding(survey, needy));
  for (const member of takeTurns(eligible, survey.now)) {
    const result = isStatic(member.pool.manifest)
      ? staticReplacement(survey, member, baseOnce)
      : planReplacement(survey, member, baseOnce);
    if ('reason' in result) {
      holds.set(member.node.name, result);
      continue;
    }
    const { need, rollout } = member;
    return {
      proposals: [{ reason: need.reason, message: need.message, remove: [member], newNodes: result, rollout }],
      holds,
    };
  }
  return { proposals: [], holds };
}

function compareUrgency(a: Needy, b: Needy): number {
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

function planReplacement(survey: Survey, member: Needy, baseOf: () => PlanInput): readonly PlannedNode[] | Cause {
  const { claim, pods, need } = member;
  if (pods.length === 0) return [];
  const all = baseOf();
  const pools = need.reason === 'Rebalance' ? all.pools.map((pool) => withoutSpotPool(pool, claim)) : all.pools;
  const base = { ...all, pools };
  const forAll = planRehoming(base, member);
  const staying = podsThatStay(survey, member, need.reason);
  if ('reason' in forAll || staying.length === 0) return forAll;
  // Those have been shown to have a place. `provision` launches it when they can go, or the deadline is near.
  const going = pods.filter((pod) => !staying.includes(pod));
  return planRehoming({ ...base, lingering: new Set([member.node.name]) }, { ...member, pods: going });
}

/** No pod goes to a node that is next to go. */
function baseAvoiding({ base, view }: Survey, needy: readonly Needy[]): PlanInput {
  const nextToGo = new Set(needy.map(({ node }) => node.name));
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
