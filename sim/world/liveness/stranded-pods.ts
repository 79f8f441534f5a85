/** No voluntary eviction leaves a pod without a place. */

import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import { formatDuration, MINUTE_MS, SECOND_MS } from '../../../core/base/time.ts';
import { isAlive } from '../../cloud/machines.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import { isActive, isReady, keyOf, type NodeObject } from '../../cluster/objects.ts';
import { claimKeysOf } from '../../cluster/volumes.ts';
import type { Parts } from '../parts.ts';
import type { Outages } from './outages.ts';
import { type PendingPod, type PendingPods, VOLUNTARY_REASONS, type VoluntaryEviction } from './pending-pods.ts';

/** kube-scheduler may choose otherwise than the plan. There is time for a new node to make up for that. */
export const LANDING_DEADLINE_MS = 10 * MINUTE_MS;
/** A change that comes this shortly before a drain may not have been seen. */
const UNSEEN_MS = 90 * SECOND_MS;
/** A pod that has a place is bound within this time, so what happens later did not take it. */
const BOUND_WITHIN_MS = MINUTE_MS;

export class StrandedPods {
  readonly #parts: Parts;
  readonly #outages: Outages;
  readonly #watched = new Set<PendingPod>();
  /** When another pod last took room, or a node in service was lost through no choice of tenon's. */
  #roomLostAt = Number.NEGATIVE_INFINITY;

  constructor(parts: Parts, pending: PendingPods, outages: Outages) {
    this.#parts = parts;
    this.#outages = outages;
    const { api, clock, kubelets, ledger, machines } = parts;
    const loseRoom = (): void => {
      this.#roomLostAt = clock.now();
    };
    const loseNode = (instanceId = ''): void => {
      if (kubelets.nodeOf(instanceId)?.metadata.labels?.[LABEL.initialized]) loseRoom();
    };
    // A successor that has been waiting is from an earlier eviction, and takes room like any other pod.
    pending.on('bound', ({ succeeds, since }) => (succeeds && clock.now() - since <= BOUND_WITHIN_MS) || loseRoom());
    pending.on('pending', (successor) => successor.succeeds && this.#watch(successor, successor.succeeds));
    ledger.onEntry(({ event, reason, instanceId }) => {
      if (event === 'Deleting' && !VOLUNTARY_REASONS.includes(reason)) loseNode(instanceId);
    });
    machines.onChange((machine) => isAlive(machine) || machine.endedBy === 'tenon' || loseNode(machine.id));
    api.onChange('Node', ({ before, after, object }) => {
      if (!before || !isOpen(before) || (after && isOpen(after))) return;
      const machine = machines.get(instanceIdOf(object) ?? '');
      if (!machine) loseRoom();
      else if (machine.endedBy !== 'tenon') loseNode(machine.id);
    });
  }

  isUndecided(): boolean {
    return [...this.#watched].some((successor) => this.#waits(successor));
  }

  /** One that is bound may yet wait for a disk that another node holds. */
  #waits({ pod }: PendingPod): boolean {
    const latest = this.#parts.api.latest(pod);
    if (!latest || !isActive(latest)) return false;
    return !latest.spec.nodeName || (latest.status?.phase === 'Pending' && claimKeysOf(latest).length > 0);
  }

  #watch(successor: PendingPod, eviction: VoluntaryEviction): void {
    const { clock } = this.#parts;
    clock.after(BOUND_WITHIN_MS, () => {
      if (!this.#waits(successor) || this.#roomLostAt >= eviction.drainStartedAt - UNSEEN_MS) return;
      this.#watched.add(successor);
      clock.after(LANDING_DEADLINE_MS - BOUND_WITHIN_MS, () => this.#judge(successor, eviction));
    });
  }

  #judge(successor: PendingPod, { pod, reason }: VoluntaryEviction): void {
    const { api, referee, scheduler } = this.#parts;
    this.#watched.delete(successor);
    if (!this.#waits(successor) || this.#outages.lastAt >= successor.since) return;
    // tenon cannot know that the scheduler will refuse a pod where it fits.
    if (api.all('Node').some((node) => scheduler.refuses(successor.pod, node))) return;
    const what = `${keyOf(pod.metadata)} was evicted from ${pod.spec.nodeName} as ${reason}`;
    referee.report(
      'stranded-pod',
      `${what}, and its successor has not started in ${formatDuration(LANDING_DEADLINE_MS)}`,
    );
  }
}

function isOpen(node: NodeObject): boolean {
  return isReady(node) && !node.spec?.unschedulable;
}
