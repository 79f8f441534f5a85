import { MINUTE_MS } from '../../../core/base/time.ts';
import { KARPENTER_LABEL, KARPENTER_LEASE } from '../../../core/model/cluster/reduce-karpenter.ts';
import { isReady } from '../../cluster/objects.ts';
import { fieldAt } from '../../cluster/patches.ts';
import type { Parts } from '../parts.ts';

/** Karpenter renews its lease every few seconds. */
const LIVE_LEASE_MS = 2 * MINUTE_MS;

/** The times at which tenon cannot be expected to launch anything. No deadline runs during one. */
export class Outages {
  /** To within a minute. */
  lastAt = Number.NEGATIVE_INFINITY;
  readonly #parts: Parts;
  readonly #karpenterPods = new Set<string | undefined>();
  #faultCount = 0;
  /** From the time that tenon first acts until an operator releases the cluster. Stepping aside does not end it. */
  #isInCharge = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    const { api, clock, gate, ledger } = parts;
    api.onChange('Pod', ({ after, object: { metadata } }) => {
      if (metadata.labels?.[KARPENTER_LABEL.key] !== KARPENTER_LABEL.value) return;
      if (after && isReady(after)) this.#karpenterPods.add(metadata.uid);
      else this.#karpenterPods.delete(metadata.uid);
    });
    ledger.onEntry(({ event, reason }) => {
      if (event !== 'ModeChanged') return;
      if (reason === 'Active') this.#isInCharge = true;
      else if (!gate.isPerforming) this.#isInCharge = false;
    });
    clock.every(MINUTE_MS, () => {
      if (this.#isServiceFailing() || !this.#isInCharge || this.#isKarpenterRunning()) this.lastAt = clock.now();
      this.#faultCount = gate.faultCount;
    });
  }

  #isServiceFailing(): boolean {
    const { gate, lambda, kube } = this.#parts;
    const lacksCrd = kube.missingKinds.has('NodePool') || kube.missingKinds.has('EC2NodeClass');
    return gate.faultCount > this.#faultCount || lambda.isAnyPaused || lacksCrd;
  }

  #isKarpenterRunning(): boolean {
    const { api, clock } = this.#parts;
    const holdsLease = api
      .all('Lease')
      .filter(({ metadata }) => metadata.name === KARPENTER_LEASE)
      .some((lease) => clock.now() - Date.parse(String(fieldAt(lease, 'spec.renewTime'))) < LIVE_LEASE_MS);
    return holdsLease || this.#karpenterPods.size > 0;
  }
}
