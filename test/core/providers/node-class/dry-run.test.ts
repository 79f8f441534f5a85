import { expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { ServiceError } from '../../../../core/base/errors.ts';
import { nodePool, oneOf } from '../../../scenarios/support/manifests.ts';
import { scriptedAccount } from '../../decide/launch/account.ts';
import { classObject } from '../../decide/launch/fixtures.ts';

const SUBNETS = [
  { id: 'subnet-a', zone: 'us-east-1a', zoneId: 'use1-az1', freeAddresses: 100 },
  { id: 'subnet-a2', zone: 'us-east-1a', zoneId: 'use1-az1', freeAddresses: 100 },
  { id: 'subnet-b', zone: 'us-east-1b', zoneId: 'use1-az2', freeAddresses: 100 },
];
const ANY_TYPE = { types: null, capacityTypes: ['spot', 'on-demand'] };

/** An account whose policy allows a launch only if `allows` says so. */
function underPolicy(allows, pools, message = 'explicit deny in a service control policy') {
  const world = scriptedAccount([classObject(), ...pools.map(nodePool)]);
  world.account.findSubnets.mockResolvedValue(SUBNETS);
  world.account.dryRun.mockImplementation(async (_action, { templates: [{ name, overrides }], market, tags }) => {
    const launch = { ...overrides[0], ...world.templates.get(name).data, market, pool: tags['karpenter.sh/nodepool'] };
    return allows(launch) ? undefined : { code: 'UnauthorizedOperation', message };
  });
  return world;
}

test.each([
  ["the pool's types", ({ instanceType }) => instanceType.startsWith('c5.'), [{ types: ['c5.xlarge'] }], 'True'],
  [
    'only a type that no pool has',
    ({ instanceType }) => instanceType === 'm5.large',
    [{ types: ['c5.xlarge'] }],
    'False',
  ],
  ['one type of hundreds', ({ instanceType }) => instanceType === 'r5.4xlarge', [ANY_TYPE], 'True'],
  ['only arm64', ({ imageId }) => imageId.includes('arm64'), [ANY_TYPE], 'True'],
  ["a zone's second subnet", ({ subnetId }) => subnetId === 'subnet-a2', [{}], 'True'],
  [
    'only a zone that the pool leaves out',
    ({ subnetId }) => subnetId === 'subnet-b',
    [{ requirements: [oneOf(LABEL.zone, 'us-east-1a')] }],
    'False',
  ],
  ['spot, for a spot pool', ({ market }) => market === 'spot', [{ capacityTypes: ['spot'] }], 'True'],
  ['spot, for an on-demand pool', ({ market }) => market === 'spot', [{}], 'False'],
  [
    'dedicated tenancy, for a dedicated pool',
    ({ Placement }) => Placement.Tenancy === 'dedicated',
    [{ requirements: [oneOf(LABEL.tenancy, 'dedicated')] }],
    'True',
  ],
  ['dedicated tenancy, for another', ({ Placement }) => Placement.Tenancy === 'dedicated', [{}], 'False'],
  ["one pool's tag", ({ pool }) => pool === 'b', [{ name: 'a' }, { name: 'b' }], 'True'],
  [
    "the tag of another class's pool",
    ({ pool }) => pool === 'b',
    [{ name: 'a' }, { name: 'b', nodeClass: 'x' }],
    'False',
  ],
  [
    'one type, as spot, in one subnet',
    ({ instanceType, market, subnetId }) => `${instanceType} ${market} ${subnetId}` === 'c5.large spot subnet-b',
    [ANY_TYPE],
    'True',
  ],
  ['nothing', () => false, [ANY_TYPE], 'False'],
])('a policy that allows %s', async (_, allows, pools, ready) => {
  const world = underPolicy(allows, pools);
  await world.refresh();
  expect(world.ready().status).toBe(ready);
});

test('a search that is throttled stops no launch, and goes on from where it was', async () => {
  let calls = 0;
  const world = underPolicy(() => {
    if (++calls % 8 === 0) throw new ServiceError('RequestLimitExceeded', 'slow down');
    return false;
  }, [{}]);
  await world.refresh();
  expect(world.ready().status).toBe('True');
  await world.refresh({ afterMinutes: 1 });
  expect(world.ready()).toMatchObject({ status: 'False', reason: 'CreateFleetAuthCheckFailed' });
});

test('a stopped class costs a few calls a minute, and recovers with the policy', async () => {
  let isAllowed = false;
  const world = underPolicy(() => isAllowed, [ANY_TYPE]);
  await world.refresh();
  world.account.dryRun.mockClear();
  expect(await world.refresh({ afterMinutes: 1 })).toBe(false);
  expect(world.account.dryRun).toHaveBeenCalledTimes(5);
  isAllowed = true;
  await world.refresh({ afterMinutes: 1 });
  expect(world.ready().status).toBe('True');
});

test('an edit of the pool is tried at once', async () => {
  const world = underPolicy(({ instanceType }) => instanceType === 'c5.large', [{}]);
  await world.refresh();
  expect(world.ready().status).toBe('False');
  world.api.merge(world.api.get('NodePool', 'default'), { spec: nodePool({ types: ['c5.large'] }).spec });
  await world.refresh();
  expect(world.ready().status).toBe('True');
});

test('a role that may not be passed needs no search', async () => {
  const world = underPolicy(() => false, [ANY_TYPE], 'not authorized to perform: iam:PassRole on resource');
  await world.refresh();
  expect([world.ready().status, world.account.dryRun.mock.calls.length]).toEqual(['False', 1]);
});
