/** Turns a draft into a planned node, with every other way of launching it that the price cap and the limits allow. */

import type { CapacityType, InstanceType } from '../capacity/model.ts';
import { LABEL } from '../kubernetes/names.ts';
import type { Requirement } from '../kubernetes/objects.ts';
import { addResources, type Resources } from '../kubernetes/resources.ts';
import { compareText, groupBy } from '../order.ts';
import { type Board, resize } from './board.ts';
import { MAX_OPTIONS, SPOT_TYPES, templateOffers, Variety } from './choice.ts';
import { totalRequests } from './daemons.ts';
import type { Draft } from './drafts.ts';
import { type Hold, mostOf } from './limits.ts';
import {
  type LaunchOption,
  MICRODOLLARS_PER_HOUR,
  NODE_COUNT,
  type OfferingChoice,
  type PlannedNode,
} from './model.ts';
import { fits } from './vectors.ts';

/** The launch prefers spot, so a node that is cheapest on demand lists none. */
const FALLBACKS: Readonly<Record<CapacityType, readonly CapacityType[]>> = {
  reserved: ['spot', 'on-demand'],
  spot: ['spot', 'on-demand'],
  'on-demand': ['on-demand'],
};
/** The claim's requirements name the values of these that its options have. */
const NARROWED_KEYS: readonly string[] = [
  LABEL.instanceType,
  LABEL.zone,
  LABEL.capacityType,
  LABEL.reservationId,
  LABEL.placementGroupPartition,
];

export function finishNode(board: Board, draft: Draft): PlannedNode {
  const hold = alternativesFor(board, draft);
  resize(board, draft, { ...draft.sizing, hold });
  const [{ template, daemons }] = hold;
  const pods = draft.seats.map(({ pod }) => pod);
  return {
    nodePool: template.pool,
    pods,
    options: optionsOf(hold),
    labels: template.labels,
    requirements: requirementsOf(hold),
    requests: addResources(totalRequests(pods), daemons.requests),
    charge: chargeOf(hold),
    minValuesRelaxed: !new Variety(hold[0], hold).enough,
    daemonSets: daemons.sets.map(({ namespace, name }) => `${namespace}/${name}`),
  };
}

/** The price cap gives way to `minValues`, and to the number of types that a spot node was sized for. */
function alternativesFor({ market, allowance, input }: Board, { sizing, load, versatile }: Draft): Hold {
  const [first, ...needed] = sizing.hold;
  const { alternativePriceCap } = input.options;
  const siblings = sizing.offers.and(templateOffers(market, first));
  const types = new Set<InstanceType>(sizing.hold.map(({ type }) => type));
  const others = new Set(needed);
  for (const capacityType of FALLBACKS[first.offering.capacityType]) {
    const some = siblings.and(market.where(capacityType, ({ offering }) => offering.capacityType === capacityType));
    let ceiling = capacityType === first.offering.capacityType ? first.price * alternativePriceCap : undefined;
    for (const offer of some.offers.slice(some.positionOf(first.rank + 1))) {
      const dear = ceiling !== undefined && offer.price > ceiling;
      if (dear && !(versatile && capacityType === 'spot' && types.size < SPOT_TYPES)) break;
      if (dear && types.has(offer.type)) continue;
      if (!fits(load, offer.room) || !allowance.allows(offer, sizing.hold)) continue;
      ceiling ??= offer.price * alternativePriceCap;
      if (types.size >= MAX_OPTIONS && !types.has(offer.type)) continue;
      types.add(offer.type);
      others.add(offer);
    }
  }
  return [first, ...[...others].sort((a, b) => a.rank - b.rank)];
}

/** A partition placement group repeats an offering for each partition, and it is listed once. */
function optionsOf(hold: Hold): LaunchOption[] {
  return [...groupBy(hold, ({ type }) => type.name)].map(([instanceType, offers]) => {
    const choices = new Map<string, OfferingChoice>();
    for (const { zone, capacityType, price, reservation } of offers.map(({ offering }) => offering)) {
      const choice = { zone, capacityType, price };
      choices.set(zone + capacityType, reservation ? { ...choice, reservationId: reservation.id } : choice);
    }
    return { instanceType, offerings: [...choices.values()] };
  });
}

function chargeOf(hold: Hold): Resources {
  const types = new Set(hold.map(({ type }) => type));
  const charge: Record<string, number> = {
    [NODE_COUNT]: 1,
    [MICRODOLLARS_PER_HOUR]: mostOf(hold, MICRODOLLARS_PER_HOUR),
  };
  for (const { capacity } of types) {
    for (const name in capacity) charge[name] = Math.max(charge[name] ?? 0, capacity[name] ?? 0);
  }
  return charge;
}

function requirementsOf(hold: Hold): Requirement[] {
  const [first] = hold;
  const narrowed = NARROWED_KEYS.filter((key) => hold.every(({ read }) => read(key) !== undefined)).map(
    (key): Requirement => {
      const values = new Set(hold.map(({ read }) => read(key) ?? ''));
      return { key, operator: 'In', values: [...values].sort(compareText) };
    },
  );
  const kept = first.template.requirements.filter(({ key }) => !narrowed.some((other) => other.key === key));
  const { reached } = new Variety(first, hold);
  return [...kept, ...narrowed].map(({ minValues: _, ...requirement }) => {
    const minValues = Math.max(0, ...reached.filter(({ key }) => key === requirement.key).map(({ count }) => count));
    const listed = requirement.operator === 'In' ? (requirement.values?.length ?? 0) : minValues;
    return minValues > 0 && listed >= minValues ? { ...requirement, minValues } : requirement;
  });
}
