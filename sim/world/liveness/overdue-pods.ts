/** No pod that a working offering could hold waits past a deadline. */

import { memo } from '../../../core/base/memo.ts';
import { formatDuration, HOUR_MS, MINUTE_MS } from '../../../core/base/time.ts';
import { keyOf } from '../../cluster/objects.ts';
import type { PodInfo } from '../../cluster/scheduler/pod-info.ts';
import type { Parts } from '../parts.ts';
import { FailedLaunches } from './failed-launches.ts';
import type { Offering, Offerings } from './offerings.ts';
import type { Outages } from './outages.ts';
import type { PendingPod, PendingPods } from './pending-pods.ts';

/** Time for three nodes in a row that never initialize to be given up, and for a fourth to start. */
export const POD_DEADLINE_MS = HOUR_MS;
/** The search for an offering is costly, so it is made this often, and only for pods that have waited this long. */
const CHECK_EVERY_MS = 4 * MINUTE_MS;

export class OverduePods {
  readonly #parts: Parts;
  readonly #pending: PendingPods;
  readonly #offerings: Offerings;
  readonly #outages: Outages;
  readonly #failures: FailedLaunches;
  /** Since when each has had a working offering, at every check. */
  #placeableSince = new Map<PendingPod, number>();
  /** One pod stands for all that are like it. */
  readonly #reported = new WeakSet<PodInfo>();

  constructor(parts: Parts, pending: PendingPods, offerings: Offerings, outages: Outages) {
    this.#parts = parts;
    this.#pending = pending;
    this.#offerings = offerings;
    this.#outages = outages;
    this.#failures = new FailedLaunches(parts, offerings);
    parts.clock.every(CHECK_EVERY_MS, () => this.#check());
  }

  /** False while there is an excuse, as that may never end. */
  isUndecided(): boolean {
    const isExcused = this.#parts.clock.now() - this.#outages.lastAt <= MINUTE_MS || this.#failures.any();
    return !isExcused && this.#placeable(0).length > 0;
  }

  #placeable(waitedMs: number): (readonly [PendingPod, Offering])[] {
    const { clock, scheduler } = this.#parts;
    const found = new Map<PodInfo, { readonly offering: Offering | undefined }>();
    return this.#pending.all().flatMap((pending) => {
      if (clock.now() - pending.since < waitedMs) return [];
      const info = scheduler.cache.infos.of(pending.pod);
      if (this.#reported.has(info)) return [];
      const { offering } = memo(found, info, () => ({ offering: this.#offerings.findWorking(pending.pod) }));
      return offering ? [[pending, offering] as const] : [];
    });
  }

  #check(): void {
    const { clock, scheduler, referee } = this.#parts;
    const now = clock.now();
    const placeable = this.#placeable(CHECK_EVERY_MS);
    this.#placeableSince = new Map(placeable.map(([pending]) => [pending, this.#placeableSince.get(pending) ?? now]));
    const late = placeable.filter(([pending]) => now - (this.#placeableSince.get(pending) ?? now) >= POD_DEADLINE_MS);
    if (late.length === 0) return;
    if (now - Math.max(this.#outages.lastAt, this.#failures.backOffEndsAt()) < POD_DEADLINE_MS) return;
    for (const [{ pod, since }, { pool, instanceType, zone, spot }] of late) {
      const info = scheduler.cache.infos.of(pod);
      if (this.#reported.has(info)) continue;
      this.#reported.add(info);
      const node = `${spot ? 'a spot' : 'an on-demand'} ${instanceType} of ${pool.metadata.name} in ${zone}`;
      const waited = formatDuration(Math.floor((now - since) / MINUTE_MS) * MINUTE_MS);
      referee.report('overdue-pod', `${keyOf(pod.metadata)} has waited ${waited}, though ${node} would hold it`);
    }
  }
}
