import { expect, test } from 'vitest';
import { classDrift } from '../../../../core/decide/launch/drift.ts';
import { reservation, resolvedClass } from './fixtures.ts';

const labels = { 'kubernetes.io/arch': 'amd64', 'karpenter.sh/capacity-type': 'reserved' };
const NODE = { labels, imageId: 'ami-x86', subnetId: 'subnet-a', securityGroupIds: ['sg-1'], classHash: 'h-1' };
const inGroup = { labels: { ...labels, 'karpenter.k8s.aws/placement-group-id': 'pg-1' } };
const condition = (type, status) => ({ type, status });

test.each([
  ['nothing changed', {}, {}, undefined],
  ['the spec changed, and the image too', { classHash: 'old', imageId: 'ami-old' }, {}, 'NodeClassDrift'],
  ['another image is selected', { imageId: 'ami-old' }, {}, 'AMIDrift'],
  ["the image is the other architecture's", { imageId: 'ami-arm' }, {}, 'AMIDrift'],
  ['no image is selected for its type', { labels: { 'kubernetes.io/arch': 'other' } }, {}, undefined],
  ['it has a group too many', { securityGroupIds: ['sg-1', 'sg-2'] }, {}, 'SecurityGroupDrift'],
  [
    'its groups are in another order',
    { securityGroupIds: ['sg-2', 'sg-1'] },
    { securityGroups: [{ id: 'sg-1' }, { id: 'sg-2' }] },
    undefined,
  ],
  ['its subnet is no longer selected', { subnetId: 'subnet-z' }, {}, 'SubnetDrift'],
  ['its reservation is no longer selected', { reservationId: 'cr-1' }, {}, 'CapacityReservationDrift'],
  [
    'its reservation is selected',
    { reservationId: 'cr-1' },
    { reservations: [reservation('cr-1', 'm5.large')] },
    undefined,
  ],
  [
    'reservations are not resolved at all',
    { reservationId: 'cr-1' },
    { conditions: [condition('Ready', 'True')] },
    undefined,
  ],
  [
    'it outlived its reservation',
    { reservationId: 'cr-1', labels: { ...labels, 'karpenter.sh/capacity-type': 'on-demand' } },
    {},
    undefined,
  ],
  ['its placement group was made anew', inGroup, { placementGroup: { id: 'pg-2' } }, 'PlacementGroupDrift'],
  ['its placement group is the same', inGroup, { placementGroup: { id: 'pg-1' } }, undefined],
  [
    'nothing is known of it',
    { imageId: '', subnetId: undefined, securityGroupIds: [], classHash: undefined },
    {},
    undefined,
  ],
  [
    'the class is not ready',
    { classHash: 'old' },
    { subnets: [], conditions: [condition('Ready', 'False')] },
    undefined,
  ],
  ['the class could not be read', {}, { subnets: [], conditions: [condition('Ready', 'Unknown')] }, undefined],
])('%s', (_, facts, resolution, reason) => {
  expect(classDrift({ ...NODE, ...facts }, resolvedClass({ resolution }))?.reason).toBe(reason);
});

test('a class that is being deleted drifts nothing', () => {
  expect(classDrift({ ...NODE, classHash: 'old' }, resolvedClass({ deleting: true }))).toBeUndefined();
});
