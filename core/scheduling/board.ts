/** The state of a plan in the making. Pods are put on it one at a time, in an order that kube-scheduler could follow. */

import type { Pod } from '../cluster/model.ts';
import { indexOf } from './cluster-index.ts';
import { type Demand, demandsOf } from './demands.ts';
import { bar, countIn, type DomainTally } from './domains.ts';
import { addSeat, type Draft, draftOf, type Seat, type Sizing } from './drafts.ts';
import { type Host, hostsOf } from './hosts.ts';
import { Allowance } from './limits.ts';
import type { Placement, PlanInput } from './model.ts';
import type { Market, OfferSet } from './offer-sets.ts';
import type { PodClass } from './pod-classes.ts';
import { linkedGroups } from './shared-disks.ts';
import { addTo, bulkOf, EBS_VOLUMES } from './vectors.ts';
import { volumesOf } from './volumes.ts';

export interface Board {
  readonly input: PlanInput;
  readonly market: Market;
  readonly hosts: readonly Host[];
  /** Those that may take any pod. They are kept nearly in order, which makes sorting them quick. */
  readonly openHosts: Host[];
  /** For each class, from the strictest to the loosest. */
  readonly demands: ReadonlyMap<PodClass, readonly Demand[]>;
  /** For a class with a shared disk, the classes that disks tie to the same node, itself among them. */
  readonly sharers: ReadonlyMap<PodClass, readonly PodClass[]>;
  readonly allowance: Allowance;
  readonly placements: Placement[];
  /** The pods of each class that have no place yet. */
  readonly waiting: Map<PodClass, readonly Pod[]>;
  drafts: Draft[];
  /** The offers that nodes may still use. */
  permitted: OfferSet;
}

export function boardFor(input: PlanInput, classes: readonly PodClass[], market: Market): Board {
  const hosts = hostsOf(input, market.resources);
  // The binder counts a host's volumes one by one, against the limit that it reports.
  const ebs = market.resources.indexOf(EBS_VOLUMES);
  for (const { room } of ebs < 0 ? [] : hosts) room[ebs] = Number.POSITIVE_INFINITY;
  const sharing = linkedGroups(
    classes.filter(({ sharedDisks }) => sharedDisks.some(({ exclusive }) => exclusive === 'node')),
    ({ sharedDisks }) => sharedDisks.flatMap(({ claim, exclusive }) => (exclusive === 'node' ? claim : [])),
  );
  return {
    input,
    market,
    hosts,
    openHosts: hosts.filter(({ open }) => open),
    demands: demandsOf(input, classes, hosts, market),
    sharers: new Map(sharing.flatMap((group) => group.map((podClass) => [podClass, group]))),
    allowance: new Allowance(input),
    placements: [],
    waiting: new Map(classes.map((podClass) => [podClass, podClass.pods])),
    drafts: [],
    permitted: market.all,
  };
}

/** What the class asks once it has given up every preference. A class that cannot be planned for has none. */
export function loosestDemand({ demands }: Board, podClass: PodClass): Demand | undefined {
  return demands.get(podClass)?.at(-1);
}

export function putOnHost(board: Board, host: Host, pod: Pod, demand: Demand): void {
  host.bulk = bulkOf(addTo(host.room, demand.podClass.size, -1));
  host.neighbours.add(demand.onHost);
  if (pod.volumeClaims.length > 0) demand.binder.attach(host, volumesOf(pod, indexOf(board.input.cluster)));
  record(demand, (tally) => tally.domainOf(host));
  board.placements.push({ pod, target: host.name, inFlight: host.inFlight !== undefined });
}

/** Without a draft, the pod opens one. */
export function putOnDraft(board: Board, draft: Draft | undefined, sizing: Sizing, seat: Seat): void {
  if (draft) {
    resize(board, draft, sizing);
    addSeat(draft, seat);
  } else {
    board.allowance.take(sizing.hold);
    board.drafts.push(draftOf(sizing, [seat]));
  }
  record(seat.demand, ({ split }) => split.domainByRank[sizing.hold[0].rank]);
}

export function resize({ allowance }: Board, draft: Draft, sizing: Sizing): void {
  allowance.release(draft.sizing.hold);
  allowance.take(sizing.hold);
  draft.sizing = sizing;
}

/** Counts a pod that has been placed, in the tallies that go beyond its node. */
function record({ countedIn, rules, onHost }: Demand, domainIn: (tally: DomainTally) => string | undefined): void {
  for (const { tally, weight } of onHost.marks) tally.total += weight;
  for (const tally of countedIn) countIn(tally, domainIn(tally));
  for (const rule of rules.domainRules) {
    if (rule.kind === 'anti-affinity' && !rule.soft) bar(rule.tally, domainIn(rule.tally));
  }
}
