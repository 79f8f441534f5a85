/** Sorts the pods of drafts into lots: units that may stand in for each other on any node. */

import { groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { Demand } from '../scheduling/demands.ts';
import type { HostTally } from '../scheduling/neighbours.ts';
import type { Assignment, NewNode } from '../scheduling/new-nodes.ts';
import type { OfferSet } from '../scheduling/offer-sets.ts';
import { linkedGroups } from '../scheduling/shared-disks.ts';
import { addTo, type Vector } from '../scheduling/vectors.ts';

/** Pods that move together: one pod, or those that affinity or a shared disk ties to one node. */
export type Unit = readonly Assignment[];

/** What a unit adds to a tally, and the most that it lets the tally be. */
interface Stake {
  readonly tally: HostTally;
  readonly weight: number;
  readonly limit: number;
}

export interface Lot {
  readonly units: readonly Unit[];
  readonly size: Vector;
  readonly offers: OfferSet;
  readonly spotFlexible: boolean;
  readonly stakes: readonly Stake[];
}

export function lotsOf(newNodes: readonly NewNode[]): Lot[] {
  const alike = new Map<Demand, Map<OfferSet, Unit[]>>();
  const groups: Unit[][] = [];
  for (const { assignments } of newNodes) {
    const withHostAffinity = tieTest(assignments);
    const isTied = (assignment: Assignment) => assignment.demand.disks.length > 0 || withHostAffinity(assignment);
    for (const assignment of assignments.filter((it) => !isTied(it))) {
      const byOffers = memo(alike, assignment.demand, () => new Map<OfferSet, Unit[]>());
      memo(byOffers, assignment.offers, (): Unit[] => []).push([assignment]);
    }
    const tiesOf = (assignment: Assignment) => [
      ...assignment.demand.disks,
      ...(withHostAffinity(assignment) ? ['company'] : []),
    ];
    for (const unit of linkedGroups(assignments.filter(isTied), tiesOf)) groups.push([unit]);
  }
  return [...[...alike.values()].flatMap((byOffers) => [...byOffers.values()]), ...groups].flatMap(lotOf);
}

/** Among the pods of one node, those that seek company or are sought as it must stay together. */
function tieTest(assignments: readonly Assignment[]): (assignment: Assignment) => boolean {
  const sought = new Set(assignments.flatMap(({ demand }) => demand.rules.hostAffinities).map(({ tally }) => tally));
  return ({ demand: { rules, onNewNode } }) =>
    rules.hostAffinities.length > 0 || onNewNode.marks.some(({ tally }) => sought.has(tally));
}

function lotOf(units: readonly Unit[]): Lot[] {
  const [unit = []] = units;
  const [first] = unit;
  if (!first) return [];
  const size = new Float64Array(first.demand.podClass.size.length);
  for (const { demand } of unit) addTo(size, demand.podClass.size);
  const offers = unit.reduce((all, assignment) => all.and(assignment.offers), first.offers);
  return [
    { units, size, offers, spotFlexible: unit.every((assignment) => assignment.spotFlexible), stakes: stakesOf(unit) },
  ];
}

function stakesOf(unit: Unit): Stake[] {
  const parts = unit.flatMap(({ demand: { onNewNode } }) => [
    ...onNewNode.marks.map(({ tally, weight }) => ({ tally, weight, limit: Number.POSITIVE_INFINITY })),
    ...onNewNode.caps.map(({ tally, limit }) => ({ tally, weight: 0, limit })),
  ]);
  return [...groupBy(parts, ({ tally }) => tally)].map(([tally, same]) => {
    const weight = same.reduce((sum, part) => sum + part.weight, 0);
    // A preference that the unit itself already breaks is held where it stands.
    return { tally, weight, limit: Math.max(weight, Math.min(...same.map(({ limit }) => limit))) };
  });
}

/** Drops the stakes that cannot bind among these lots, and joins the lots that then look the same. */
export function merged(lots: readonly Lot[]): Lot[] {
  const totals = new Map<HostTally, { weight: number; limit: number }>();
  for (const { stakes, units } of lots) {
    for (const { tally, weight, limit } of stakes) {
      const total = memo(totals, tally, () => ({ weight: 0, limit }));
      total.weight += weight * units.length;
      total.limit = Math.min(total.limit, limit);
    }
  }
  const binds = ({ tally }: Stake) => (totals.get(tally)?.weight ?? 0) > (totals.get(tally)?.limit ?? 0);
  const plain = lots.map((lot) => ({ ...lot, stakes: lot.stakes.filter(binds) }));
  const keyOf = ({ size, offers, spotFlexible, stakes }: Lot) =>
    `${size} ${offers.id} ${spotFlexible} ${stakes.map(({ tally, weight, limit }) => [tally.id, weight, limit])}`;
  const byKey = new Map<string, Omit<Lot, 'units'> & { units: Unit[] }>();
  for (const lot of plain) {
    const { units } = memo(byKey, keyOf(lot), () => ({ ...lot, units: [] }));
    for (const unit of lot.units) units.push(unit);
  }
  return [...byKey.values()];
}
