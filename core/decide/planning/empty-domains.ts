/**
 * The last resort for pods that a topology spread holds back.
 *
 * A spread is planned over every domain in which a node could be launched, but kube-scheduler counts only the domains
 * that have a node. So a pod that only an empty domain holds back is placed all the same, and the plan then launches
 * nothing in that domain.
 */

import type { DomainCounter } from '../scheduling/domain-counters.ts';
import { type FitOptions, placeClass, placeUntilStuck } from '../scheduling/first-fit.ts';
import type { NewNode, Sizing } from '../scheduling/new-nodes.ts';
import type { OfferSet } from '../scheduling/offer-sets.ts';
import { loosestConstraints, type PlanState, resize } from '../scheduling/plan-state.ts';
import type { PodClass } from '../scheduling/pod-classes.ts';
import type { PodConstraints } from '../scheduling/pod-constraints.ts';
import { sizeNode } from '../scheduling/sizing.ts';
import type { HostSpread } from '../scheduling/topology-rules.ts';

const JOIN_ONLY: FitOptions = { lastResort: true, joinOnly: true };

export function placeInRealDomains(
  state: PlanState,
  stuck: readonly PodClass[],
  fitOptionsOf: (podClass: PodClass) => FitOptions,
): void {
  for (const podClass of stuck) {
    const undo: (() => void)[] = [];
    for (const { kind, counter } of loosestConstraints(state, podClass)?.rules.domainRules ?? []) {
      if (kind !== 'spread') continue;
      for (const [domain, count] of [...counter.counts]) if (count === 0) giveUpDomain(state, counter, domain, undo);
    }
    if (undo.length > 0 && placeClass(state, podClass, fitOptionsOf(podClass)) > 0)
      placeUntilStuck(state, stuck, fitOptionsOf);
    else for (const step of undo.reverse()) step();
  }
}

/**
 * Moves the new nodes out of an empty domain, and stops counting it. It does nothing if the domain has a node, or a
 * planned one that can go nowhere else.
 */
function giveUpDomain(state: PlanState, counter: DomainCounter, domain: string, undo: (() => void)[]): void {
  const inside = counter.split.setByDomain.get(domain);
  if (!inside || state.hosts.some((host) => counter.domainOf(host) === domain)) return;
  const { permitted } = state;
  const moved = new Map<NewNode, Sizing>();
  const moveBack = () => {
    for (const [newNode, sizing] of moved) resize(state, newNode, sizing);
  };
  for (const newNode of state.newNodes) {
    const sizing = sizingOutside(state, newNode, inside);
    if (!sizing) {
      moveBack();
      return;
    }
    moved.set(newNode, newNode.sizing);
    resize(state, newNode, sizing);
  }
  state.permitted = permitted.without(inside);
  counter.counts.delete(domain);
  undo.push(() => {
    moveBack();
    state.permitted = permitted;
    counter.counts.set(domain, 0);
  });
}

function sizingOutside(
  { offerIndex, remainingLimits }: PlanState,
  { sizing, load }: NewNode,
  inside: OfferSet,
): Sizing | undefined {
  const offers = sizing.offers.without(inside);
  return sizeNode(
    { offers, load, splits: [], spotFlexible: false, bestEffort: false, current: sizing },
    offerIndex,
    remainingLimits,
  );
}

/**
 * Places pods that a spread by hostname holds back. First fit assumes that a further, empty node could join; this
 * counts only the nodes that there will be. No node may be added or repacked afterwards.
 */
export function placeOnRealHosts(state: PlanState): void {
  for (const [podClass, constraintSteps] of state.constraintsByClass) {
    const constraints = constraintSteps.at(-1);
    if (!constraints?.rules.hostSpreads.length) continue;
    const waiting = () => state.waiting.get(podClass)?.length ?? 0;
    for (let before = Infinity; waiting() > 0 && waiting() < before; ) {
      before = waiting();
      capByRealHosts(state, constraints);
      placeClass(state, podClass, JOIN_ONLY);
      if (waiting() === before) placeInRealDomains(state, [podClass], () => JOIN_ONLY);
    }
  }
}

/** Lets the next pod be as far above the emptiest node as its spreads by hostname allow. */
export function capByRealHosts(state: PlanState, { rules }: PodConstraints): void {
  for (const spread of rules.hostSpreads) spread.cap.limit = lowestCount(state, spread) + spread.maxSkew;
}

function lowestCount({ hosts, newNodes, offerIndex }: PlanState, { cap, filter, minDomains }: HostSpread): number {
  const eligible = offerIndex.where(`passing ${filter.id}`, ({ read, template }) =>
    filter.passes(read, template.taints),
  );
  const nodes = [
    ...hosts.filter(({ read, taints }) => filter.passes(read, taints)),
    ...newNodes.filter(({ sizing }) => sizing.offers.overlaps(eligible)),
  ];
  return nodes.length < minDomains ? 0 : Math.min(...nodes.map(({ hostCounts }) => hostCounts.count(cap.counter)));
}
