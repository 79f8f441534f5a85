/** Gives each pod the first place that takes it. The result is valid but pays no heed to price: repacking does that. */

import type { Pod } from '../cluster/model.ts';
import { memo } from '../memo.ts';
import { type Board, putOnDraft, putOnHost } from './board.ts';
import { isVersatile } from './choice.ts';
import { type Demand, offersFor, offersHolding, suits } from './demands.ts';
import { type DomainRule, offersPassing, testOf } from './domains.ts';
import type { Draft } from './drafts.ts';
import { canAttach, type Host } from './hosts.ts';
import { Neighbours } from './neighbours.ts';
import { type OfferSet, peersOf } from './offer-sets.ts';
import type { PodClass } from './pod-classes.ts';
import { sizeNode } from './sizing.ts';
import type { Company } from './topology-rules.ts';
import { addTo, fits, fitsBeside } from './vectors.ts';

export interface Manner {
  /** A new node may grow until few spot types hold it, and past the attach limit that it is expected to have. */
  readonly crowd?: boolean;
  /** Each pod tries a new node of its own before a shared one, which leaves room beside it for the pods that seek it. */
  readonly apart?: boolean;
  /** No node is added. */
  readonly joinOnly?: boolean;
  /** If given, the pods try these offers before any node that exists. */
  readonly favoured?: OfferSet;
}

const NOBODY = new Neighbours();

/** Goes over the classes until a round places nothing, since one pod may make way for another. Returns those left. */
export function placeUntilStuck(
  board: Board,
  classes: readonly PodClass[],
  mannerOf: (podClass: PodClass) => Manner,
): PodClass[] {
  for (let left = classes; ; ) {
    const placed = left.reduce((sum, podClass) => sum + placeClass(board, podClass, mannerOf(podClass)), 0);
    const stuck = left.filter((podClass) => board.waiting.get(podClass)?.length);
    if (placed === 0) return stuck;
    left = stuck;
  }
}

/** Places what it can of the class's waiting pods, and says how many that was. */
export function placeClass(board: Board, podClass: PodClass, manner: Manner): number {
  const pods = board.waiting.get(podClass) ?? [];
  if (pods.length === 0) return 0;
  const searches = (board.demands.get(podClass) ?? []).map((demand) => new Search(board, demand, manner));
  const left: Pod[] = [];
  for (const pod of pods) {
    // Where one pod has failed, the next can do better only through volumes that a node already has.
    const hopeless = left.length > 0 && pod.volumeClaims.length === 0;
    if (hopeless || !searches.some((search) => search.place(pod))) left.push(pod);
  }
  board.waiting.set(podClass, left);
  return pods.length - left.length;
}

/** The search for one demand. It remembers the nodes that have refused, since they only ever fill up. */
class Search {
  readonly #board: Board;
  readonly #demand: Demand;
  readonly #manner: Manner;
  readonly #nextDraft = new Map<OfferSet, number>();
  readonly #versatile = new Map<OfferSet, boolean>();
  #hosts: (Host | undefined)[] | undefined;
  #nextHost = 0;
  #offerGroups: readonly OfferSet[] | undefined;

  constructor(board: Board, demand: Demand, manner: Manner) {
    this.#board = board;
    this.#demand = demand;
    this.#manner = manner;
  }

  place(pod: Pod): boolean {
    const { favoured } = this.#manner;
    const { permitted } = this.#board;
    if (favoured && this.#onNewNode(pod, permitted.and(favoured))) return true;
    return this.#onHost(pod) || this.#onNewNode(pod, permitted);
  }

  #onHost(pod: Pod): boolean {
    const demand = this.#demand;
    const { podClass, onHost, rules } = demand;
    this.#hosts ??= [...this.#board.openHosts.sort(tightestFirst)];
    const hosts = this.#hosts;
    if (this.#nextHost === hosts.length) return false;
    const tests = rules.domainRules.map((rule) => ({ tally: rule.tally, test: testOf(rule) }));
    for (let position = this.#nextHost; position < hosts.length; position++) {
      const host = hosts[position];
      if (!host || !fits(podClass.size, host.room) || !host.neighbours.admits(onHost) || !suits(demand, host)) {
        hosts[position] = undefined;
        if (position === this.#nextHost) this.#nextHost++;
      } else if (
        tests.every(({ tally, test }) => test(tally.domainOf(host))) &&
        rules.company.every((rule) => hasCompany(rule, host.neighbours)) &&
        canAttach(host, pod, this.#board.input.cluster)
      ) {
        putOnHost(this.#board, host, pod, demand);
        return true;
      }
    }
    return false;
  }

  #onNewNode(pod: Pod, within: OfferSet): boolean {
    const board = this.#board;
    this.#offerGroups ??= offersFor(this.#demand, board.market, board.input.cluster);
    for (const group of this.#offerGroups) {
      let suitable = group.and(within);
      let open = suitable;
      for (const rule of this.#demand.rules.domainRules) {
        const passing = offersPassing(open, rule.tally, testOf(rule));
        const byDaemon = passing.empty ? this.#withDaemon(rule) : undefined;
        if (byDaemon) suitable = suitable.and(byDaemon);
        open = byDaemon ? open.and(byDaemon) : passing;
      }
      if (open.empty) continue;
      const { apart, joinOnly } = this.#manner;
      if (!apart && this.#join(pod, suitable, open)) return true;
      if (!joinOnly && this.#seat(pod, undefined, suitable, open)) return true;
      if (apart && this.#join(pod, suitable, open)) return true;
    }
    return false;
  }

  #join(pod: Pod, suitable: OfferSet, open: OfferSet): boolean {
    const { drafts } = this.#board;
    const start = this.#nextDraft.get(open) ?? 0;
    // Pods that seek others take turns among the nodes, which keeps the groups that must stay together small.
    const takesTurns = this.#demand.rules.company.length > 0;
    const end = takesTurns ? start + drafts.length : drafts.length;
    for (let position = start; position < end; position++) {
      if (this.#seat(pod, drafts[position % drafts.length], suitable, open)) {
        this.#nextDraft.set(open, takesTurns ? position + 1 : position);
        return true;
      }
    }
    this.#nextDraft.set(open, end);
    return false;
  }

  /** Puts the pod on the draft or, without one, on a node of its own. */
  #seat(pod: Pod, draft: Draft | undefined, suitable: OfferSet, open: OfferSet): boolean {
    const { market, allowance, input } = this.#board;
    const demand = this.#demand;
    const { size } = demand.podClass;
    if (draft && !fitsBeside(size, draft.load, draft.sizing.offers.ceiling)) return false;
    const neighbours = draft?.neighbours ?? NOBODY;
    if (!neighbours.admits(this.#manner.crowd ? demand.onCrowdedNode : demand.onNewNode)) return false;
    let own = suitable;
    for (const rule of demand.rules.company) {
      if (!hasCompany(rule, neighbours)) own = own.and(this.#withDaemon(rule) ?? market.none);
    }
    const offers = own.and(open).and(draft?.sizing.offers ?? open);
    if (offers.empty) return false;
    const request = {
      offers,
      load: draft ? addTo(draft.load.slice(), size) : size,
      splits: demand.splits,
      versatile: !this.#manner.crowd && draft?.versatile === true && this.#isVersatile(own),
      bestEffort: input.options.minValuesPolicy === 'BestEffort',
      reservedOnly: suitable.overlaps(market.reserved),
      current: draft?.sizing,
    };
    const sizing = sizeNode(request, market, allowance);
    if (!sizing) return false;
    const pinned = demand.splits.reduce((all, split) => all.and(peersOf(split, sizing.hold[0])), own);
    const versatile = !this.#manner.crowd && this.#isVersatile(pinned);
    putOnDraft(this.#board, draft, sizing, {
      pod,
      demand,
      offers: pinned,
      versatile,
      minValuesRelaxed: sizing.minValuesRelaxed,
    });
    return true;
  }

  #isVersatile(offers: OfferSet): boolean {
    return memo(this.#versatile, offers, () => isVersatile(this.#board.market, offers, this.#demand.podClass.size));
  }

  /** The offers on which a DaemonSet pod meets an affinity rule. */
  #withDaemon(rule: Company | DomainRule): OfferSet | undefined {
    const selector = this.#demand.rules.sought.get(rule);
    return selector && offersHolding(this.#board.market, this.#board.input.cluster, selector);
  }
}

/** Nodes that are running come before those in flight. */
function tightestFirst(a: Host, b: Host): number {
  return Number(!b.inFlight) - Number(!a.inFlight) || a.bulk - b.bulk;
}

function hasCompany({ tally, mayStart }: Company, neighbours: Neighbours): boolean {
  return neighbours.count(tally) > 0 || mayStart();
}
