/**
 * First fit: gives each pod the first node that takes it. The result is valid but ignores price, which `repack` then
 * lowers.
 */

import { memo } from '../../base/memo.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { indexOf } from './cluster-index.ts';
import { type DomainRule, offersPassing, testOf } from './domain-counters.ts';
import { isSpotFlexible } from './flexibility.ts';
import { HostCounts } from './host-counters.ts';
import { hasPlaceFor, meetsHostAffinity, testForNow } from './host-fit.ts';
import type { Host } from './hosts.ts';
import type { NewNode } from './new-nodes.ts';
import { type OfferSet, peersOf } from './offer-sets.ts';
import { loosestConstraints, type PlanState, putOnHost, putOnNewNode } from './plan-state.ts';
import type { PodClass } from './pod-classes.ts';
import { offersFor, offersHolding, type PodConstraints } from './pod-constraints.ts';
import { findRoomForSharers, type RoomForSharers } from './shared-disk-room.ts';
import { keepsDisks, withAttachments } from './shared-disks.ts';
import { sizeNode } from './sizing.ts';
import type { HostAffinity } from './topology-rules.ts';
import { addTo, fitsBeside } from './vectors.ts';
import { volumesOf } from './volumes.ts';

/** Variations of first fit, for one class. */
export interface FitOptions {
  /**
   * A new node may grow until few spot types hold it, and past the attach limit that other nodes suggest it will have.
   */
  readonly lastResort?: boolean;
  /** Each pod tries a new node of its own before a shared one, to leave room for pods whose affinity selects it. */
  readonly ownNodeFirst?: boolean;
  /** Pods may only join nodes that exist or are already planned. */
  readonly joinOnly?: boolean;
  /** If given, the pods try these offers before any node that exists. */
  readonly preferredOffers?: OfferSet;
  /** If given, only a node that also has room for the pods that share the class's disks will do. */
  readonly roomForSharers?: RoomForSharers;
}

/** The offers that a pod may use for a new node. */
interface UsableOffers {
  /** By its labels, taints and volumes. */
  readonly suitable: OfferSet;
  /** Those of them in a domain that its topology rules allow it now. */
  readonly open: OfferSet;
}

const NO_COUNTS = new HostCounts();

/**
 * Places the classes in rounds until one places nothing, since placing one pod may satisfy another's affinity or
 * spread. Returns the classes that still have waiting pods.
 */
export function placeUntilStuck(
  state: PlanState,
  classes: readonly PodClass[],
  fitOptionsOf: (podClass: PodClass) => FitOptions,
): PodClass[] {
  for (let left = classes; ; ) {
    const placed = left.reduce((sum, podClass) => sum + placeClass(state, podClass, fitOptionsOf(podClass)), 0);
    const stuck = left.filter((podClass) => state.waiting.get(podClass)?.length);
    if (placed === 0) return stuck;
    left = stuck;
  }
}

/** Places what it can of the class's waiting pods, and says how many that was. */
export function placeClass(state: PlanState, podClass: PodClass, fitOptions: FitOptions): number {
  const sharers = state.waiting.get(podClass)?.length ? state.sharers.get(podClass) : undefined;
  return sharers ? placeSharers(state, podClass, sharers, fitOptions) : placePods(state, podClass, fitOptions);
}

/** Places the first pod of a shared disk and then at once its other pods, before others can take the room beside it. */
function placeSharers(
  state: PlanState,
  podClass: PodClass,
  sharers: readonly PodClass[],
  fitOptions: FitOptions,
): number {
  const hasNode = (it: PodClass) => loosestConstraints(state, it)?.disks.some(({ counter }) => counter.total > 0);
  let placed = 0;
  if (!hasNode(podClass)) {
    const alone = { ...fitOptions, ownNodeFirst: true };
    // If no node holds them all, a new one can grow to hold the most.
    placed =
      placePods(state, podClass, { ...alone, roomForSharers: findRoomForSharers(state, sharers) }, 1) ||
      placePods(state, podClass, { ...alone, preferredOffers: state.offerIndex.all }, 1);
  }
  for (let before = -1; placed > before; ) {
    before = placed;
    for (const sharer of sharers.filter(hasNode)) {
      placed += placePods(state, sharer, fitOptions) + placePods(state, sharer, { ...fitOptions, lastResort: true });
    }
  }
  return placed;
}

function placePods(
  state: PlanState,
  podClass: PodClass,
  fitOptions: FitOptions,
  most = Number.POSITIVE_INFINITY,
): number {
  const pods = state.waiting.get(podClass) ?? [];
  if (pods.length === 0) return 0;
  const searches = (state.constraintsByClass.get(podClass) ?? []).map(
    (constraints) => new Search(state, constraints, fitOptions),
  );
  const left: Pod[] = [];
  for (const [position, pod] of pods.entries()) {
    // Once a pod of the class has failed, the next can succeed only if a node already has its volumes attached.
    const hopeless = left.length > 0 && pod.volumeClaims.length === 0;
    const enough = position - left.length >= most;
    if (hopeless || enough || !searches.some((search) => search.place(pod))) left.push(pod);
  }
  state.waiting.set(podClass, left);
  return pods.length - left.length;
}

/** Finds nodes for the pods of one `PodConstraints`. Nodes only ever fill up, so it skips those that have refused. */
class Search {
  readonly #state: PlanState;
  readonly #constraints: PodConstraints;
  readonly #fitOptions: FitOptions;
  /** For each set of open offers, the index of the first new node that has not refused. */
  readonly #nextNewNode = new Map<OfferSet, number>();
  readonly #spotFlexible = new Map<OfferSet, boolean>();
  /** A host that can never take these pods is set to undefined. All before `#nextHost` are. */
  #hosts: (Host | undefined)[] | undefined;
  #nextHost = 0;
  #offerGroups: readonly OfferSet[] | undefined;

  constructor(state: PlanState, constraints: PodConstraints, fitOptions: FitOptions) {
    this.#state = state;
    this.#constraints = constraints;
    this.#fitOptions = fitOptions;
  }

  place(pod: Pod): boolean {
    const { preferredOffers, roomForSharers } = this.#fitOptions;
    const permitted = roomForSharers ? this.#state.permitted.and(roomForSharers.offers) : this.#state.permitted;
    if (preferredOffers && this.#onNewNode(pod, permitted.and(preferredOffers))) return true;
    return this.#onHost(pod) || this.#onNewNode(pod, permitted);
  }

  #onHost(pod: Pod): boolean {
    const constraints = this.#constraints;
    this.#hosts ??= this.#state.openHosts.mightHold(constraints);
    const hosts = this.#hosts;
    if (this.#nextHost === hosts.length) return false;
    const isAllowedNow = testForNow(pod, constraints, this.#state.input.cluster);
    for (let position = this.#nextHost; position < hosts.length; position++) {
      const host = hosts[position];
      if (!host || !hasPlaceFor(constraints, host)) {
        hosts[position] = undefined;
        if (position === this.#nextHost) this.#nextHost++;
      } else if (
        keepsDisks(constraints, host.hostCounts) &&
        isAllowedNow(host) &&
        this.#fitOptions.roomForSharers?.isOn(host) !== false
      ) {
        putOnHost(this.#state, host, pod, constraints);
        return true;
      }
    }
    return false;
  }

  #onNewNode(pod: Pod, within: OfferSet): boolean {
    const state = this.#state;
    this.#offerGroups ??= offersFor(this.#constraints, state.offerIndex, state.input.cluster);
    const { binder, podClass } = this.#constraints;
    if (!podClass.volumes.some(({ choices }) => choices)) {
      return this.#offerGroups.some((group) => this.#onOneOf(pod, group.and(within)));
    }
    const volumes = volumesOf(pod, indexOf(state.input.cluster));
    for (const group of this.#offerGroups) {
      for (const { offers, bindings } of binder.bindingsWithin(group.and(within), volumes)) {
        if (!this.#onOneOf(pod, offers)) continue;
        binder.bind(bindings);
        return true;
      }
    }
    return false;
  }

  #onOneOf(pod: Pod, offers: OfferSet): boolean {
    const { ownNodeFirst, joinOnly } = this.#fitOptions;
    const usable = this.#usableWithin(offers);
    if (usable.open.empty) return false;
    if (!ownNodeFirst && this.#join(pod, usable)) return true;
    if (!joinOnly && this.#assign(pod, undefined, usable)) return true;
    return ownNodeFirst === true && this.#join(pod, usable);
  }

  /** Applies the domain rules. If no domain meets a pod affinity, a DaemonSet pod on the new node itself still may. */
  #usableWithin(offers: OfferSet): UsableOffers {
    let suitable = offers;
    let open = offers;
    for (const rule of this.#constraints.rules.domainRules) {
      const passing = offersPassing(open, rule.counter, testOf(rule));
      const byDaemon = passing.empty ? this.#withDaemon(rule) : undefined;
      if (byDaemon) suitable = suitable.and(byDaemon);
      open = byDaemon ? open.and(byDaemon) : passing;
    }
    return { suitable, open };
  }

  /** Puts the pod on the first planned node that takes it. */
  #join(pod: Pod, usable: UsableOffers): boolean {
    const { open } = usable;
    const { newNodes } = this.#state;
    const start = this.#nextNewNode.get(open) ?? 0;
    // Pods with affinity by hostname go round the nodes in turn. That keeps small the groups that repacking cannot
    // split.
    const takesTurns = this.#constraints.rules.hostAffinities.length > 0;
    const end = takesTurns ? start + newNodes.length : newNodes.length;
    for (let position = start; position < end; position++) {
      if (this.#assign(pod, newNodes[position % newNodes.length], usable)) {
        this.#nextNewNode.set(open, takesTurns ? position + 1 : position);
        return true;
      }
    }
    this.#nextNewNode.set(open, end);
    return false;
  }

  /** Puts the pod on `newNode` or, if that is undefined, on a further node. Says whether it could. */
  #assign(pod: Pod, newNode: NewNode | undefined, { suitable, open }: UsableOffers): boolean {
    const { offerIndex, remainingLimits, input } = this.#state;
    const constraints = this.#constraintsOnNewNode();
    const { size } = constraints.podClass;
    if (newNode && !fitsBeside(size, newNode.load, newNode.sizing.offers.ceiling)) return false;
    const own = this.#offersBeside(newNode?.hostCounts ?? NO_COUNTS, suitable);
    if (own.empty) return false;
    const offers = own.and(open).and(newNode?.sizing.offers ?? open);
    if (offers.empty) return false;
    const request = {
      offers,
      load: newNode ? addTo(newNode.load.slice(), size) : size,
      splits: constraints.splits,
      spotFlexible: !this.#fitOptions.lastResort && newNode?.spotFlexible === true && this.#isSpotFlexible(own),
      bestEffort: input.options.minValuesPolicy === 'BestEffort',
      reservedOnly: suitable.overlaps(offerIndex.reserved),
      current: newNode?.sizing,
    };
    const sizing = sizeNode(request, offerIndex, remainingLimits);
    if (!sizing) return false;
    const pinned = constraints.splits.reduce((all, split) => all.and(peersOf(split, sizing.charged[0])), own);
    const spotFlexible = !this.#fitOptions.lastResort && this.#isSpotFlexible(pinned);
    const { minValuesRelaxed } = sizing;
    putOnNewNode(this.#state, newNode, sizing, { pod, constraints, offers: pinned, spotFlexible, minValuesRelaxed });
    return true;
  }

  /**
   * Charges a shared disk's attachment to its first pod. That holds after repacking, which keeps the disk's pods
   * together.
   */
  #constraintsOnNewNode(): PodConstraints {
    const { disks, podClass } = this.#constraints;
    if (disks.length === 0) return this.#constraints;
    const size = withAttachments(podClass.size, disks, this.#state.offerIndex.resources);
    return { ...this.#constraints, podClass: { ...podClass, size } };
  }

  /** The suitable offers on which the pod may join the pods behind these counts. */
  #offersBeside(hostCounts: HostCounts, suitable: OfferSet): OfferSet {
    const { none } = this.#state.offerIndex;
    const { onLastResortNode, onNewNode, rules } = this.#constraints;
    if (!hostCounts.admits(this.#fitOptions.lastResort ? onLastResortNode : onNewNode)) return none;
    if (!keepsDisks(this.#constraints, hostCounts)) return none;
    let offers = suitable;
    for (const rule of rules.hostAffinities) {
      if (!meetsHostAffinity(rule, hostCounts)) offers = offers.and(this.#withDaemon(rule) ?? none);
    }
    return offers;
  }

  #isSpotFlexible(offers: OfferSet): boolean {
    return memo(this.#spotFlexible, offers, () =>
      isSpotFlexible(this.#state.offerIndex, offers, this.#constraints.podClass.size),
    );
  }

  /** The offers on which a DaemonSet pod meets an affinity rule. */
  #withDaemon(rule: HostAffinity | DomainRule): OfferSet | undefined {
    const selector = this.#constraints.rules.affinitySelectors.get(rule);
    return selector && offersHolding(this.#state.offerIndex, this.#state.input.cluster, selector);
  }
}
