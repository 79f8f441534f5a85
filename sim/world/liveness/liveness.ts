/** The rules that hold while a fault lasts: launches do some good, evicted pods land, and no pod waits for ever. */

import type { Parts } from '../parts.ts';
import { FutileLaunches } from './futile-launches.ts';
import { Offerings } from './offerings.ts';
import { Outages } from './outages.ts';
import { OverduePods } from './overdue-pods.ts';
import { PendingPods } from './pending-pods.ts';
import { StrandedPods } from './stranded-pods.ts';

export class Liveness {
  readonly offerings: Offerings;
  readonly launches: FutileLaunches;
  readonly #stranded: StrandedPods;
  readonly #overdue: OverduePods;

  /** It must come before the cluster has any object. Broken rules are reported to the referee. */
  constructor(parts: Parts) {
    const pending = new PendingPods(parts);
    const outages = new Outages(parts);
    this.offerings = new Offerings(parts);
    this.launches = new FutileLaunches(parts, pending, this.offerings);
    this.#stranded = new StrandedPods(parts, pending, outages);
    this.#overdue = new OverduePods(parts, pending, this.offerings, outages);
  }

  /** Whether some pod will break a rule if it goes on waiting. */
  isUndecided(): boolean {
    return this.#stranded.isUndecided() || this.#overdue.isUndecided();
  }
}
