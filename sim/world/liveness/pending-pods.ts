import { memo } from '../../../core/base/memo.ts';
import { MINUTE_MS, SECOND_MS } from '../../../core/base/time.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import { controllerOf, isActive, isDaemonPod, isReady, keyOf, type PodObject } from '../../cluster/objects.ts';
import type { Parts } from '../parts.ts';

/** The reasons for a drain that tenon is free not to start. */
export const VOLUNTARY_REASONS: readonly string[] = ['Empty', 'Underutilized', 'Drifted', 'Rebalance'];
/** A controller that makes no new pod this soon after the old one's grace period wants none. */
const SUCCESSOR_WITHIN_MS = MINUTE_MS;

export interface VoluntaryEviction {
  readonly pod: PodObject;
  readonly at: number;
  readonly reason: string;
  readonly drainStartedAt: number;
}

export interface PendingPod {
  /** As it was when it began to wait. */
  readonly pod: PodObject;
  readonly since: number;
  /** The eviction that it makes up for. */
  readonly succeeds?: VoluntaryEviction;
}

type Listener = (pending: PendingPod, nodeName: string) => void;

/** The pods that wait for a node, DaemonSet pods aside, and which of them replace a pod that tenon chose to evict. */
export class PendingPods {
  /** When a pod last stopped waiting. */
  lastLeftAt = Number.NEGATIVE_INFINITY;
  readonly #parts: Parts;
  readonly #byUid = new Map<string | undefined, PendingPod>();
  /** Those that have no successor yet, by the controller's UID. */
  readonly #evictions = new Map<string | undefined, VoluntaryEviction[]>();
  readonly #listeners = { pending: [] as Listener[], bound: [] as Listener[] };

  constructor(parts: Parts) {
    this.#parts = parts;
    const { api, kube } = parts;
    api.onChange('Pod', ({ after, object }) => this.#notePod(object, after !== undefined));
    const note = kube.onPodRemoved;
    kube.onPodRemoved = (pod, how) => {
      note(pod, how);
      if (how === 'evicted') this.#noteEviction(pod);
    };
  }

  get count(): number {
    return this.#byUid.size;
  }

  all(): PendingPod[] {
    return [...this.#byUid.values()];
  }

  has({ pod }: PendingPod): boolean {
    return this.#byUid.has(pod.metadata.uid);
  }

  on(event: 'pending' | 'bound', listener: Listener): void {
    this.#listeners[event].push(listener);
  }

  #notePod(pod: PodObject, exists: boolean): void {
    const { uid } = pod.metadata;
    const { nodeName = '', schedulingGates } = pod.spec;
    const known = this.#byUid.get(uid);
    const waits = exists && !nodeName && isActive(pod) && !schedulingGates?.length && !isDaemonPod(pod);
    if (waits && !known) {
      const pending = { pod, since: this.#parts.clock.now(), succeeds: this.#takeEviction(pod) };
      this.#byUid.set(uid, pending);
      for (const listener of this.#listeners.pending) listener(pending, nodeName);
    } else if (known && !waits) {
      this.#byUid.delete(uid);
      this.lastLeftAt = this.#parts.clock.now();
      if (nodeName) for (const listener of this.#listeners.bound) listener(known, nodeName);
    }
  }

  /** Only tenon knows why it drains a node. Under faults, the rule `no-cause` holds it to what it says. */
  #noteEviction(pod: PodObject): void {
    const { api, clock, ledger } = this.#parts;
    const node = api.get('Node', pod.spec.nodeName ?? '');
    const drain = node && isReady(node) ? ledger.last(instanceIdOf(node), 'Deleting') : undefined;
    const owner = controllerOf(pod);
    if (!owner || !drain || !VOLUNTARY_REASONS.includes(drain.reason)) return;
    const eviction = { pod, at: clock.now(), reason: drain.reason, drainStartedAt: drain.writtenAt };
    memo(this.#evictions, owner.uid, () => []).push(eviction);
  }

  #takeEviction(successor: PodObject): VoluntaryEviction | undefined {
    const owner = controllerOf(successor);
    const evictions = this.#evictions.get(owner?.uid) ?? [];
    const now = this.#parts.clock.now();
    const index = evictions.findIndex(({ pod, at }) => {
      const graceMs = (pod.spec.terminationGracePeriodSeconds ?? 0) * SECOND_MS;
      const isAlike = owner?.kind !== 'StatefulSet' || keyOf(pod.metadata) === keyOf(successor.metadata);
      return isAlike && now <= at + graceMs + SUCCESSOR_WITHIN_MS;
    });
    return index < 0 ? undefined : evictions.splice(index, 1)[0];
  }
}
