/**
 * Whether the cluster's workloads keep changing. While they do, a saving does not last, so it has to be larger to be
 * worth its evictions.
 */

import { digest } from '../../base/digest.ts';
import { memo } from '../../base/memo.ts';
import { HOUR_MS, MINUTE_MS } from '../../base/time.ts';
import { movableByShape } from '../../model/cluster/lookups.ts';
import type { Cluster, Node, Pod } from '../../model/cluster/model.ts';
import type { Churn } from '../../model/facts.ts';
import { isUnderWay } from '../../model/move.ts';
import type { DisruptionView } from './disruption-view.ts';

/** A cluster is changing if so many searches within this time have each found other pods than the one before. */
const CHANGES = 3;
const CHANGES_WITHIN_MS = HOUR_MS;
/** It has come to rest once none has for this long. */
const RESTING_AFTER_MS = 20 * MINUTE_MS;
/** A node whose own pods have stayed the same for this long is taken to be at rest, whatever the others do. */
const NODE_RESTING_AFTER_MS = 4 * HOUR_MS;

const demands = new WeakMap<readonly Pod[], string>();

/** Pods are counted by shape, so a pod that is only replaced or moved is no change. */
export function churnOf({ facts, cluster, now }: DisruptionView): Churn | undefined {
  const { churn } = facts.lastSearch;
  // A drain's pods are missing or doubled for a moment.
  if (facts.moves.some((move) => move.committedAt !== undefined && isUnderWay(move, facts))) return churn;
  const demand = memo(demands, cluster.pods, () => demandOf(cluster));
  if (!churn || churn.demand === demand) return churn ?? { demand, changedAt: [] };
  const isRepeat = now < (churn.changedAt.at(-1) ?? 0) + MINUTE_MS;
  return { demand, changedAt: isRepeat ? churn.changedAt : [...churn.changedAt, now].slice(-CHANGES) };
}

function demandOf(cluster: Cluster): string {
  return digest(
    movableByShape(cluster)
      .map(({ shape, count }) => `${shape.id} ${count}`)
      .sort(),
  );
}

/** Until when the cluster counts as changing, if nothing more changes. */
export function changingUntil(churn: Churn | undefined): number {
  const { changedAt = [] } = churn ?? {};
  const [first = 0, last = 0] = [changedAt.at(-CHANGES), changedAt.at(-1)];
  return Math.min(first + CHANGES_WITHIN_MS, last + RESTING_AFTER_MS);
}

/** In a changing cluster: from 1 for a node whose pods have just changed, down to 0 for one at rest. */
export function volatilityOf({ lastPodEventAt = 0 }: Node, now: number): number {
  return Math.max(0, 1 - (now - lastPodEventAt) / NODE_RESTING_AFTER_MS);
}
