import { expect, test } from 'vitest';
import { readFleetReply } from '../../../../core/decide/launch/reply.ts';

const override = (instanceType, zone, more) => ({
  instanceType,
  zone,
  subnetId: `subnet-${zone}`,
  imageId: `ami-${instanceType}`,
  priority: 1,
  ...more,
});
const requestFor = (overrides, more) => ({
  clientToken: 't',
  market: 'spot',
  tags: {},
  templates: [{ name: 'n', overrides }],
  ...more,
});
const REQUEST = requestFor([override('m5.large', 'a'), override('m5.large', 'b'), override('c5.large', 'a')]);
const error = (code, more) => ({ code, message: 'because', instanceType: 'm5.large', subnetId: 'subnet-b', ...more });
const read = (errors, request = REQUEST, capacityType = 'spot') =>
  readFleetReply({ kind: 'answered', errors }, request, capacityType, 1000);
const refused = (code, message = '') => readFleetReply({ kind: 'refused', code, message }, REQUEST, 'spot', 1000);
const OFFERING = { capacityType: 'spot', instanceType: 'm5.large', zone: 'b' };
const QUOTA = { capacityType: 'spot', quota: 'spot Standard' };

test.each([
  ['InsufficientInstanceCapacity', OFFERING, 'InsufficientCapacityError'],
  ['UnfulfillableCapacity', OFFERING, 'InsufficientCapacityError'],
  ['Unsupported', OFFERING, 'InsufficientCapacityError'],
  ['InsufficientCapacity', OFFERING, 'InsufficientCapacityError'],
  ['SpotMaxPriceTooLow', OFFERING, 'InsufficientCapacityError'],
  ['ReservationCapacityExceeded', OFFERING, 'InsufficientCapacityError'],
  ['MaxFleetCountExceeded', OFFERING, 'FleetQuotaExceeded'],
  ['MaxSpotInstanceCountExceeded', QUOTA, 'SpotQuotaExceeded'],
  ['VcpuLimitExceeded', QUOTA, 'VCPULimitExceeded'],
  ['InsufficientFreeAddressesInSubnet', { subnetId: 'subnet-b' }, 'InsufficientFreeAddressesInSubnet'],
  ['AuthFailure.ServiceLinkedRoleCreationNotPermitted', { capacityType: 'spot' }, 'SpotSLRCreationFailed'],
])('%s is a lack of capacity for three minutes', (code, what, reason) => {
  expect(read([error(code)])).toEqual({
    kind: 'no-capacity',
    reason,
    message: `${code}: because`,
    shortages: [{ ...what, cause: code, until: 181_000 }],
  });
});

test.each([
  ['UnauthorizedOperation', '', 'failed', 'Unauthorized'],
  ['AuthFailure', 'Not authorized for images: [ami-1]', 'failed', 'AMIAuthorizationFailure'],
  [
    'InvalidParameter',
    'Security group sg-1 and subnet subnet-1 belong to different networks.',
    'failed',
    'SecurityGroupSubnetVPCMismatch',
  ],
  [
    'InvalidParameterValue',
    'Value (p) for parameter iamInstanceProfile.name is invalid.',
    'failed',
    'InstanceProfileNameInvalid',
  ],
  ['InvalidUserData.Malformed', 'User data is limited to 16384 bytes', 'failed', 'UserDataSizeLimitExceeded'],
  ['InvalidAMIID.Malformed', '', 'failed', 'InvalidAMIID'],
  ['InvalidAMIID.NotFound', '', 'failed', 'AMINotFound'],
  ['InternalError', '', 'failed', 'InternalError'],
  [
    'InvalidParameterCombination',
    'The specified instance type is not eligible for Free Tier.',
    'failed',
    'FreeTierIneligible',
  ],
  ['PendingVerification', '', 'failed', 'AccountPendingVerification'],
  ['InvalidFleetConfiguration', 'Missing device name', 'failed', 'LaunchFailed'],
  ['IdempotentParameterMismatch', '', 'failed', 'LaunchFailed'],
  ['RequestLimitExceeded', '', 'throttled', 'RequestLimitExceeded'],
  ['InvalidLaunchTemplateName.NotFoundException', '', 'template-missing', 'LaunchTemplateNotFound'],
])('%s %s is %s, whether thrown or listed', (code, message, kind, reason) => {
  expect(refused(code, message)).toMatchObject({ kind, reason, shortages: [] });
  expect(read([error(code, { message })])).toMatchObject({ kind, reason, shortages: [] });
});

test('an instance comes with the shortages that were met on the way, and the details of its override', () => {
  const instance = { id: 'i-1', instanceType: 'c5.large', subnetId: 'subnet-a' };
  expect(readFleetReply({ kind: 'answered', instance, errors: [error('Unsupported')] }, REQUEST, 'spot', 0)).toEqual({
    kind: 'launched',
    instance: { ...instance, zone: 'a', imageId: 'ami-c5.large' },
    shortages: [expect.objectContaining(OFFERING)],
  });
});

test('a quota error for every override is one shortage, and one line', () => {
  const errors = REQUEST.templates[0].overrides.map((one) => error('VcpuLimitExceeded', one));
  expect(read(errors)).toMatchObject({ shortages: [QUOTA], message: 'VcpuLimitExceeded: because' });
});

test('a type that a zone does not sell is a shortage, so the launch can fall back', () => {
  const message = 'Your requested instance type (m5.large) is not supported in your requested Availability Zone (b).';
  expect(read([error('InvalidFleetConfiguration', { message })])).toMatchObject({
    kind: 'no-capacity',
    shortages: [OFFERING],
  });
});

test('a capacity error that names no override is about all of them', () => {
  expect(refused('InsufficientInstanceCapacity').shortages).toHaveLength(3);
});

test('one other fault among capacity errors is a failure, and is named first', () => {
  expect(read([error('Unsupported'), error('UnauthorizedOperation')])).toMatchObject({
    kind: 'failed',
    message: 'UnauthorizedOperation: because; Unsupported: because',
    shortages: [OFFERING],
  });
});

test('an empty reply is a failure', () => {
  expect(read([])).toMatchObject({ kind: 'failed', reason: 'LaunchFailed' });
});

test("a reservation's failure marks only it, and its instance names it", () => {
  const request = requestFor([override('m5.large', 'b', { reservationId: 'cr-1' })]);
  expect(read([error('ReservationCapacityExceeded')], request, 'reserved').shortages).toEqual([
    { reservationId: 'cr-1', cause: 'ReservationCapacityExceeded', until: 181_000 },
  ]);
  const reply = { kind: 'answered', instance: { id: 'i-1', instanceType: 'm5.large', zone: 'b' }, errors: [] };
  expect(readFleetReply(reply, request, 'reserved', 0).instance).toMatchObject({
    reservationId: 'cr-1',
    subnetId: 'subnet-b',
  });
});

test('a shortage in a placement group blocks only that group', () => {
  const request = { ...REQUEST, placementGroupId: 'pg-1' };
  expect(read([error('InsufficientInstanceCapacity')], request).shortages).toMatchObject([
    { ...OFFERING, placementGroupId: 'pg-1' },
  ]);
  const full = error('UnfulfillableCapacity', {
    message: "You've reached the limit of instances in this spread placement group.",
  });
  expect(read([full], request).shortages).toEqual([
    { placementGroupId: 'pg-1', zone: 'b', cause: full.code, until: 181_000 },
  ]);
});
