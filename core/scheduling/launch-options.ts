/** Turns a draft into a planned node, with every other way of launching it that the price cap and the limits allow. */

import type { CapacityType, InstanceType } from '../capacity/model.ts';
import { LABEL } from '../kubernetes/names.ts';
import type { Requirement } from '../kubernetes/objects.ts';
import { addResources, type Resources } from '../kubernetes/resources.ts';
import { compareText, groupBy } from '../order.ts';
import { type Board, resize } from './board.ts';
import { totalRequests } from './daemons.ts';
import type { Draft } from './drafts.ts';
import { type Hold, mostOf } from './limits.ts';
import { type LaunchOption, MICRODOLLARS_PER_HOUR, NODE_COUNT, type PlannedNode } from './model.ts';
import type { Offer } from './offers.ts';
import { MAX_OPTIONS, templateOffers, valuesIn } from './sizing.ts';
import { fits } from './vectors.ts';

const FALLBACK_ORDER: readonly CapacityType[] = ['reserved', 'spot', 'on-demand'];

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
    minValuesRelaxed: template.minValues.some(({ key, count }) => valuesIn(hold, key) < count),
    daemonSets: daemons.sets.map(({ namespace, name }) => `${namespace}/${name}`),
  };
}

/** Those that `minValues` needs are kept whatever they cost. */
function alternativesFor({ market, allowance, input }: Board, { sizing, load }: Draft): Hold {
  const [first] = sizing.hold;
  const fallbacks = FALLBACK_ORDER.slice(Math.max(1, FALLBACK_ORDER.indexOf(first.offering.capacityType)));
  // A reserved node's own offers are all reserved, so what it falls back to is found from its pods' other offers.
  const { offers } = sizing.offers.and(templateOffers(market, first));
  const types = new Set<InstanceType>(sizing.hold.map(({ type }) => type));
  const ceilings = new Map<CapacityType, number>();
  const others: Offer[] = [];
  for (const offer of offers) {
    const { capacityType } = offer.offering;
    if (offer.rank <= first.rank) continue;
    if (!sizing.hold.includes(offer)) {
      if (!fallbacks.includes(capacityType) || offer.price > (ceilings.get(capacityType) ?? offer.price)) continue;
      if (!fits(load, offer.room) || !allowance.allows(offer, sizing.hold)) continue;
      if (types.size >= MAX_OPTIONS && !types.has(offer.type)) continue;
    }
    const cheapest = capacityType === first.offering.capacityType ? first : offer;
    if (!ceilings.has(capacityType)) ceilings.set(capacityType, cheapest.price * input.options.alternativePriceCap);
    if (!sizing.hold.includes(offer) && offer.price > (ceilings.get(capacityType) ?? 0)) continue;
    types.add(offer.type);
    others.push(offer);
  }
  return [first, ...others];
}

function optionsOf(hold: Hold): LaunchOption[] {
  return [...groupBy(hold, ({ type }) => type.name)].map(([instanceType, offers]) => ({
    instanceType,
    offerings: offers.map(({ offering: { zone, capacityType, price, reservation } }) =>
      reservation ? { zone, capacityType, price, reservationId: reservation.id } : { zone, capacityType, price },
    ),
  }));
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
  const { requirements, minValues } = hold[0].template;
  const narrowed = Object.entries({
    [LABEL.instanceType]: hold.map(({ type }) => type.name),
    [LABEL.zone]: hold.map(({ offering }) => offering.zone),
    [LABEL.capacityType]: hold.map(({ offering }) => offering.capacityType),
  }).map(([key, values]): Requirement => ({ key, operator: 'In', values: [...new Set(values)].sort(compareText) }));
  const kept = requirements.filter(({ key }) => !narrowed.some((requirement) => requirement.key === key));
  return [...kept, ...narrowed].map(({ minValues: _, ...requirement }) => {
    const counts = minValues.filter(({ key }) => key === requirement.key).map(({ count }) => count);
    const reached = counts.length > 0 ? Math.min(Math.max(...counts), valuesIn(hold, requirement.key)) : 0;
    const listed = requirement.operator === 'In' ? (requirement.values?.length ?? 0) : reached;
    return reached > 0 && listed >= reached ? { ...requirement, minValues: reached } : requirement;
  });
}
