/** The first pod of a shared disk settles the node for all the others, so it looks for one that holds them all. */

import { indexOf } from './cluster-index.ts';
import { type Demand, offersFor } from './demands.ts';
import { offersPassing, testOf } from './domains.ts';
import { hasPlaceFor } from './host-fit.ts';
import type { Host } from './hosts.ts';
import { Neighbours } from './neighbours.ts';
import type { OfferSet } from './offer-sets.ts';
import { loosestDemand, type PlanState } from './plan-state.ts';
import type { PodClass } from './pod-classes.ts';
import { keepsDisks, withAttachments } from './shared-disks.ts';
import { addTo, fits } from './vectors.ts';
import { volumesOf } from './volumes.ts';

export interface RoomForAll {
  readonly offers: OfferSet;
  readonly isOn: (host: Host) => boolean;
}

/** Where all the waiting pods of these classes fit together. */
export function roomForAll(state: PlanState, classes: readonly PodClass[]): RoomForAll {
  const { offerIndex, input, waiting } = state;
  const load = new Float64Array(offerIndex.resources.length);
  for (const podClass of classes) addTo(load, podClass.size, waiting.get(podClass)?.length ?? 0);
  const volumes = classes
    .flatMap((it) => waiting.get(it) ?? [])
    .flatMap((pod) => volumesOf(pod, indexOf(input.cluster)));
  const demands = classes.flatMap((it) => (waiting.get(it)?.length ? (loosestDemand(state, it) ?? []) : []));
  // An affinity may be for the very pods that are about to be placed.
  const rules = demands.flatMap(({ rules }) => rules.domainRules).filter(({ kind }) => kind !== 'affinity');

  const suiting = (demand: Demand) =>
    keepsDisks(demand, new Neighbours())
      ? offerIndex.unionOf(offersFor(demand, offerIndex, input.cluster))
      : offerIndex.none;
  const whole = withAttachments(
    load,
    demands.flatMap(({ disks }) => disks),
    offerIndex.resources,
  );
  let offers = offerIndex.where(`holding ${whole}`, ({ room }) => fits(whole, room));
  for (const demand of demands) offers = offers.and(suiting(demand));
  for (const rule of rules) offers = offersPassing(offers, rule.tally, testOf(rule));

  const isOn = (host: Host) =>
    fits(load, host.room) &&
    demands.every(
      (it) => hasPlaceFor(it, host) && keepsDisks(it, host.neighbours) && it.binder.admits(host, volumes),
    ) &&
    rules.every((rule) => testOf(rule)(rule.tally.domainOf(host)));
  return { offers, isOn };
}
