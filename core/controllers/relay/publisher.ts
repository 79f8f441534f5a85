/** Publishes the relay's snapshots. */

import { digest } from '../../base/digest.ts';
import { signsIn } from '../../decide/ownership/karpenter-signs.ts';
import type { Cluster } from '../../model/cluster/model.ts';
import type { Context } from '../../ports/context.ts';
import type { HeldLease } from '../../store/lease.ts';
import { encodeSnapshot, snapshotKey } from '../../store/snapshot.ts';
import { noteOwnership } from '../ownership/ownership.ts';
import type { Observer } from './observer.ts';

/** Makes the replica the current snapshot: first the file, then the lease that names it. */
export class Publisher {
  readonly #context: Context;
  readonly #lease: HeldLease;
  readonly #observer: Observer;
  #written: { readonly key: string; readonly revision: number } | undefined;
  #keyCount = 0;
  #notedSigns: string | undefined;
  #reportedUnreadable = digest([]);

  constructor(context: Context, lease: HeldLease, observer: Observer) {
    this.#context = context;
    this.#lease = lease;
    this.#observer = observer;
  }

  /** An unchanged cluster costs only the lease's write, unless a checkpoint with today's resource versions is wanted. */
  async publish({ checkpoint = false } = {}): Promise<void> {
    // The replica only moves forward, so what was true of an earlier snapshot is true of this one.
    const currentAt = Math.max(this.#observer.currentAt, this.#lease.currentAt ?? 0);
    const { revision } = this.#observer.replica.store;
    if (checkpoint || this.#written?.revision !== revision) this.#written = { key: await this.#write(), revision };
    await this.#lease.renew({ snapshotKey: this.#written.key, currentAt });
  }

  async #write(): Promise<string> {
    const { bucket, clock, log } = this.#context;
    const contents = this.#observer.contents();
    await this.#noteSigns(contents.cluster);
    this.#reportUnreadable(contents.cluster);
    const key = snapshotKey(clock.now(), this.#lease.term, ++this.#keyCount);
    await bucket.put(key, encodeSnapshot(contents));
    log.debug('wrote snapshot', { key, nodes: contents.cluster.nodes.length, pods: contents.cluster.pods.length });
    return key;
  }

  /** Nobody may act on a snapshot before it is settled whether the cluster is Karpenter's. */
  async #noteSigns(cluster: Cluster): Promise<void> {
    const foreignClaims = cluster.claimObjects.filter(({ deploymentId }) => deploymentId === undefined);
    const signs = digest([signsIn(cluster), foreignClaims]);
    if (signs !== this.#notedSigns) await noteOwnership(this.#context, cluster);
    this.#notedSigns = signs;
  }

  #reportUnreadable({ unreadable }: Cluster): void {
    const found = digest(unreadable);
    if (found !== this.#reportedUnreadable && unreadable.length > 0) {
      this.#context.log.warn('left out objects that cannot be read', {
        count: unreadable.length,
        first: unreadable[0],
      });
    }
    this.#reportedUnreadable = found;
  }
}
