/** What CreateFleet's error codes mean. */

import { firstOfEach } from '../../base/collections.ts';
import type { FleetError } from '../../model/ec2.ts';

export interface Failure {
  readonly kind: 'no-capacity' | 'throttled' | 'template-missing' | 'failed';
  readonly reason: string;
  readonly message: string;
}

/** How much a capacity error rules out. `group` is a spread placement group in one zone. */
type Scope = 'offering' | 'quota' | 'subnet' | 'spot' | 'group';

const CAPACITY_ERRORS: ReadonlyMap<string, Scope> = new Map([
  ['InsufficientInstanceCapacity', 'offering'],
  ['UnfulfillableCapacity', 'offering'],
  ['Unsupported', 'offering'],
  ['InsufficientCapacity', 'offering'],
  // The spot price has passed the on-demand price, which is the most that a fleet pays.
  ['SpotMaxPriceTooLow', 'offering'],
  ['MaxFleetCountExceeded', 'offering'],
  ['ReservationCapacityExceeded', 'offering'],
  ['MaxSpotInstanceCountExceeded', 'quota'],
  ['VcpuLimitExceeded', 'quota'],
  ['InsufficientFreeAddressesInSubnet', 'subnet'],
  ['AuthFailure.ServiceLinkedRoleCreationNotPermitted', 'spot'],
]);

const NOT_SOLD_IN_ZONE = /not supported in your requested Availability Zone/i;

/** Karpenter's reasons, each with the text of `code: message` that gives it. The first that matches is used. */
const REASONS: readonly (readonly [string, RegExp])[] = [
  ['SpotSLRCreationFailed', /^AuthFailure\.ServiceLinkedRoleCreationNotPermitted/],
  ['AMIAuthorizationFailure', /Not authorized for images/i],
  ['Unauthorized', /^(UnauthorizedOperation|AccessDenied|AuthFailure)/],
  ['SecurityGroupSubnetVPCMismatch', /belong to different networks/i],
  ['InstanceProfileNameInvalid', /iamInstanceProfile\.name is invalid|Invalid IAM Instance Profile/i],
  ['LaunchTemplateNotFound', /^InvalidLaunchTemplate(Name|Id)\.NotFound/],
  ['UserDataSizeLimitExceeded', /User data is limited to/i],
  ['InvalidAMIID', /^InvalidAMIID\.Malformed/],
  ['AMINotFound', /^InvalidAMIID\.(NotFound|Unavailable)/],
  ['RequestLimitExceeded', /^(RequestLimitExceeded|RequestResourceCountExceeded|Throttling|EC2Throttled)/],
  ['InternalError', /^(InternalError|InternalFailure|ServerInternal|Server\.InternalError|(Service)?Unavailable)/],
  ['FreeTierIneligible', /not eligible for Free Tier/i],
  ['FleetQuotaExceeded', /^MaxFleetCountExceeded/],
  ['AccountPendingVerification', /^PendingVerification/],
  ['SpotQuotaExceeded', /^MaxSpotInstanceCountExceeded/],
  ['VCPULimitExceeded', /^VcpuLimitExceeded/],
  ['InsufficientFreeAddressesInSubnet', /^InsufficientFreeAddressesInSubnet/],
];

/**
 * Errors that pass: a missing template is created again, and a new instance profile takes some seconds to reach EC2.
 */
const PASSING_REASONS = ['LaunchTemplateNotFound', 'InstanceProfileNameInvalid'];
/** These are about the call or its signature, whatever it asks for. */
const PASSING_CODES = /^(IdempotentParameterMismatch|RequestExpired|ExpiredToken)/;

/** A reply can repeat one error for hundreds of overrides, and its message has to fit a condition. */
const MAX_CODES_IN_MESSAGE = 3;
const MAX_ERROR_LENGTH = 500;

/** Undefined if it is not a capacity error. */
export function scopeOf({ code, message }: FleetError): Scope | undefined {
  // A fleet's way to say `Unsupported`. With any other message, this code is a fault in the request.
  if (code === 'InvalidFleetConfiguration' && NOT_SOLD_IN_ZONE.test(message)) return 'offering';
  const scope = CAPACITY_ERRORS.get(code);
  return scope === 'offering' && /spread placement group/i.test(message) ? 'group' : scope;
}

/** EC2 itself failed or was busy, which says nothing of the request. */
export function isServerError(error: FleetError): boolean {
  return ['InternalError', 'RequestLimitExceeded'].includes(reasonOf(error) ?? '');
}

/**
 * A denial is a refusal that is not about capacity and is likely to be repeated for the same request. An unknown error
 * counts as one.
 */
export function isDenial(error: FleetError): boolean {
  const isPassing = PASSING_REASONS.includes(reasonOf(error) ?? '') || PASSING_CODES.test(error.code);
  return !isPassing && !isServerError(error) && !scopeOf(error);
}

export function reasonOf({ code, message }: FleetError): string | undefined {
  return REASONS.find(([, pattern]) => pattern.test(`${code}: ${message}`))?.[0];
}

/** Why a call launched nothing. It is a lack of capacity only if every error says so. */
export function failureOf(errors: readonly FleetError[]): Failure {
  if (errors.length === 0) {
    return { kind: 'failed', reason: 'LaunchFailed', message: 'EC2 returned neither an instance nor an error' };
  }
  const faults = errors.filter((error) => !scopeOf(error));
  const reasons = (faults.length > 0 ? faults : errors).flatMap((error) => reasonOf(error) ?? []);
  const message = summarize([...faults, ...errors]);
  if (faults.length === 0) return { kind: 'no-capacity', reason: reasons[0] ?? 'InsufficientCapacityError', message };
  if (reasons.includes('LaunchTemplateNotFound'))
    return { kind: 'template-missing', reason: 'LaunchTemplateNotFound', message };
  if (reasons.includes('RequestLimitExceeded')) return { kind: 'throttled', reason: 'RequestLimitExceeded', message };
  return { kind: 'failed', reason: reasons[0] ?? 'LaunchFailed', message };
}

export function describeFleetError({ code, message }: FleetError): string {
  return `${code}: ${message}`.slice(0, MAX_ERROR_LENGTH);
}

export function summarize(errors: readonly FleetError[]): string {
  const distinct = firstOfEach(errors, ({ code }) => code);
  return distinct.slice(0, MAX_CODES_IN_MESSAGE).map(describeFleetError).join('; ');
}
