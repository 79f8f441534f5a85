/** Reads CreateFleet's reply: the instance that was launched, and the offerings that its errors rule out. */

import { countOf } from '../../base/count.ts';
import { canonicalJson } from '../../base/digest.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { FleetError, FleetInstance, FleetOverride, FleetReply, FleetRequest } from '../../model/ec2.ts';
import type { CapacityType, Shortage } from '../../model/instance-type.ts';
import { quotaOf } from '../instance-types/quotas.ts';
import { type Failure, failureOf, isDenial, scopeOf, summarize } from './fleet-errors.ts';

export const SHORTAGE_MS = 3 * MINUTE_MS;

export interface LaunchedInstance {
  readonly id: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly subnetId: string;
  readonly imageId: string;
  readonly reservationId?: string;
}

export type LaunchOutcome = { readonly shortages: readonly Shortage[] } & (
  | { readonly kind: 'launched'; readonly instance: LaunchedInstance }
  | Failure
);

/** A reply that has an instance may have errors too, and those shortages are just as real. */
export function readFleetReply(
  reply: FleetReply,
  request: FleetRequest,
  capacityType: CapacityType,
  now: number,
): LaunchOutcome {
  const errors = errorsOf(reply);
  const found = errors.flatMap((error) =>
    ruledOutBy(error, request, capacityType).map((what) => ({ ...what, cause: error.code, until: now + SHORTAGE_MS })),
  );
  const shortages = [...new Map(found.map((shortage) => [canonicalJson(shortage), shortage])).values()];
  if (reply.kind === 'answered' && reply.instance) {
    return { kind: 'launched', instance: identify(reply.instance, request), shortages };
  }
  return { ...failureOf(errors), shortages };
}

export interface Denial {
  /** Empty if EC2 did not say which of several it objects to. */
  readonly offerings: readonly Omit<Shortage, 'until'>[];
  readonly message: string;
}

/** What the reply refuses for other reasons than capacity, whether or not some other override was launched. */
export function denialIn(reply: FleetReply, request: FleetRequest, capacityType: CapacityType): Denial | undefined {
  const errors = errorsOf(reply).filter(isDenial);
  if (errors.length === 0) return undefined;
  const offerings = errors.flatMap((error) => {
    const overrides = overridesMatching(request, error);
    const isTied = overrides.length === 1 || (error.instanceType ?? error.zone ?? error.subnetId) !== undefined;
    return (isTied ? overrides : []).map(({ instanceType, zone, subnetId, reservationId }) => ({
      ...(reservationId ? { reservationId } : { subnetId }),
      capacityType,
      instanceType,
      zone,
      cause: error.code,
    }));
  });
  const [first, ...others] = new Set(offerings.map(({ instanceType }) => instanceType));
  const types = others.length > 0 ? `${first} and ${countOf(others.length, 'other type')}` : first;
  const zones = [...new Set(offerings.map(({ zone }) => zone))].sort().join(', ');
  const subject = first ? `${types} (${capacityType}) in ${zones}` : 'the launch';
  return { offerings, message: `EC2 refused ${subject}: ${summarize(errors).replace(/[.\s]+$/, '')}.` };
}

function errorsOf(reply: FleetReply): readonly FleetError[] {
  return reply.kind === 'refused' ? [reply] : reply.errors;
}

function ruledOutBy(
  error: FleetError,
  request: FleetRequest,
  capacityType: CapacityType,
): Omit<Shortage, 'cause' | 'until'>[] {
  const scope = scopeOf(error);
  if (!scope) return [];
  if (scope === 'spot') return [{ capacityType: 'spot' }];
  const { placementGroupId } = request;
  return overridesMatching(request, error).map(({ instanceType, zone, subnetId, reservationId, vcpus }) => {
    if (scope === 'subnet') return { subnetId };
    if (reservationId) return { reservationId };
    if (scope === 'quota') return { capacityType, quota: quotaOf(instanceType, capacityType), minVcpus: vcpus };
    if (!placementGroupId) return { capacityType, instanceType, zone };
    return scope === 'group' ? { placementGroupId, zone } : { capacityType, instanceType, zone, placementGroupId };
  });
}

/** What EC2 leaves unsaid matches anything, so an error about the whole request concerns every override. */
function overridesMatching(request: FleetRequest, said: Omit<FleetError, 'code' | 'message'>): FleetOverride[] {
  return request.templates
    .flatMap(({ overrides }) => overrides)
    .filter((override) =>
      (['instanceType', 'zone', 'subnetId'] as const).every((field) => !said[field] || said[field] === override[field]),
    );
}

/** Never throws: an instance that exists must be recorded, even if it is not quite what was asked for. */
function identify(instance: FleetInstance, request: FleetRequest): LaunchedInstance {
  const { id, instanceType } = instance;
  const [override] = [...overridesMatching(request, instance), ...overridesMatching(request, { instanceType })];
  return {
    id,
    instanceType,
    zone: instance.zone ?? override?.zone ?? '',
    subnetId: instance.subnetId ?? override?.subnetId ?? '',
    imageId: override?.imageId ?? '',
    ...(override?.reservationId && { reservationId: override.reservationId }),
  };
}
