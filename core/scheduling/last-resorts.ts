/**
 * A spread is planned over every domain in which a node could be launched, but kube-scheduler counts only those that
 * have one. A pod that only an empty domain holds back is placed all the same, and the plan keeps out of that domain.
 */

import { type Board, loosestDemand, resize } from './board.ts';
import type { Demand } from './demands.ts';
import type { DomainTally } from './domains.ts';
import type { Draft, Sizing } from './drafts.ts';
import { type Manner, placeClass, placeUntilStuck } from './first-fit.ts';
import type { OfferSet } from './offer-sets.ts';
import type { PodClass } from './pod-classes.ts';
import { sizeNode } from './sizing.ts';
import type { HostSpread } from './topology-rules.ts';

const JOIN_ONLY: Manner = { crowd: true, joinOnly: true };

export function placeInRealDomains(
  board: Board,
  stuck: readonly PodClass[],
  mannerOf: (podClass: PodClass) => Manner,
): void {
  for (const podClass of stuck) {
    const undo: (() => void)[] = [];
    for (const { kind, tally } of loosestDemand(board, podClass)?.rules.domainRules ?? []) {
      if (kind !== 'spread') continue;
      for (const [domain, count] of [...tally.counts]) if (count === 0) giveUpDomain(board, tally, domain, undo);
    }
    if (undo.length > 0 && placeClass(board, podClass, mannerOf(podClass)) > 0) placeUntilStuck(board, stuck, mannerOf);
    else for (const step of undo.reverse()) step();
  }
}

/** It does nothing if the domain has a node, or a planned one that can go nowhere else. */
function giveUpDomain(board: Board, tally: DomainTally, domain: string, undo: (() => void)[]): void {
  const inside = tally.split.setByDomain.get(domain);
  if (!inside || board.hosts.some((host) => tally.domainOf(host) === domain)) return;
  const { permitted } = board;
  const moved = new Map<Draft, Sizing>();
  const moveBack = () => {
    for (const [draft, sizing] of moved) resize(board, draft, sizing);
  };
  for (const draft of board.drafts) {
    const sizing = sizingOutside(board, draft, inside);
    if (!sizing) {
      moveBack();
      return;
    }
    moved.set(draft, draft.sizing);
    resize(board, draft, sizing);
  }
  board.permitted = permitted.without(inside);
  tally.counts.delete(domain);
  undo.push(() => {
    moveBack();
    board.permitted = permitted;
    tally.counts.set(domain, 0);
  });
}

function sizingOutside({ market, allowance }: Board, { sizing, load }: Draft, inside: OfferSet): Sizing | undefined {
  const offers = sizing.offers.without(inside);
  return sizeNode(
    { offers, load, splits: [], versatile: false, bestEffort: false, current: sizing },
    market,
    allowance,
  );
}

/** The same for spread by hostname, where the empty domain is a further node. No node may be added or repacked after it. */
export function placeOnRealHosts(board: Board): void {
  for (const [podClass, demands] of board.demands) {
    const demand = demands.at(-1);
    if (!demand?.rules.hostSpreads.length) continue;
    const waiting = () => board.waiting.get(podClass)?.length ?? 0;
    for (let before = Infinity; waiting() > 0 && waiting() < before; ) {
      before = waiting();
      capByRealHosts(board, demand);
      placeClass(board, podClass, JOIN_ONLY);
      if (waiting() === before) placeInRealDomains(board, [podClass], () => JOIN_ONLY);
    }
  }
}

/** Lets the next pod be as far above the emptiest node as its spreads by hostname allow. */
export function capByRealHosts(board: Board, { rules }: Demand): void {
  for (const spread of rules.hostSpreads) spread.cap.limit = lowestCount(board, spread) + spread.maxSkew;
}

function lowestCount({ hosts, drafts, market }: Board, { cap, filter, minDomains }: HostSpread): number {
  const eligible = market.where(`passing ${filter.id}`, ({ read, template }) => filter.passes(read, template.taints));
  const nodes = [
    ...hosts.filter(({ read, taints }) => filter.passes(read, taints)),
    ...drafts.filter(({ sizing }) => sizing.offers.overlaps(eligible)),
  ];
  return nodes.length < minDomains ? 0 : Math.min(...nodes.map(({ neighbours }) => neighbours.count(cap.tally)));
}
