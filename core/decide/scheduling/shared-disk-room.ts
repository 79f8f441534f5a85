/**
 * The first pod of a shared disk decides the node for all its other pods, so it looks for a node that holds them all.
 */

import { indexOf } from './cluster-index.ts';
import { offersPassing, testOf } from './domain-counters.ts';
import { HostCounts } from './host-counters.ts';
import { hasPlaceFor } from './host-fit.ts';
import type { Host } from './hosts.ts';
import type { OfferSet } from './offer-sets.ts';
import { loosestConstraints, type PlanState } from './plan-state.ts';
import type { PodClass } from './pod-classes.ts';
import { offersFor, type PodConstraints } from './pod-constraints.ts';
import { keepsDisks, withAttachments } from './shared-disks.ts';
import { addTo, fits } from './vectors.ts';
import { volumesOf } from './volumes.ts';

export interface RoomForSharers {
  readonly offers: OfferSet;
  readonly isOn: (host: Host) => boolean;
}

/** The offers and existing nodes on which all the waiting pods of these classes fit together. */
export function findRoomForSharers(state: PlanState, classes: readonly PodClass[]): RoomForSharers {
  const { offerIndex, input, waiting } = state;
  const load = new Float64Array(offerIndex.resources.length);
  for (const podClass of classes) addTo(load, podClass.size, waiting.get(podClass)?.length ?? 0);
  const volumes = classes
    .flatMap((it) => waiting.get(it) ?? [])
    .flatMap((pod) => volumesOf(pod, indexOf(input.cluster)));
  const constraintSteps = classes.flatMap((it) =>
    waiting.get(it)?.length ? (loosestConstraints(state, it) ?? []) : [],
  );
  // Pod affinity is left out, since it may select the very pods that are about to be placed.
  const rules = constraintSteps.flatMap(({ rules }) => rules.domainRules).filter(({ kind }) => kind !== 'affinity');

  const suiting = (constraints: PodConstraints) =>
    keepsDisks(constraints, new HostCounts())
      ? offerIndex.unionOf(offersFor(constraints, offerIndex, input.cluster))
      : offerIndex.none;
  const whole = withAttachments(
    load,
    constraintSteps.flatMap(({ disks }) => disks),
    offerIndex.resources,
  );
  let offers = offerIndex.where(`holding ${whole}`, ({ room }) => fits(whole, room));
  for (const constraints of constraintSteps) offers = offers.and(suiting(constraints));
  for (const rule of rules) offers = offersPassing(offers, rule.counter, testOf(rule));

  const isOn = (host: Host) =>
    fits(load, host.room) &&
    constraintSteps.every(
      (it) => hasPlaceFor(it, host) && keepsDisks(it, host.hostCounts) && it.binder.admits(host, volumes),
    ) &&
    rules.every((rule) => testOf(rule)(rule.counter.domainOf(host)));
  return { offers, isOn };
}
