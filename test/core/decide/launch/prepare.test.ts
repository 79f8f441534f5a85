import { describe, expect, test } from 'vitest';
import { prepareLaunch } from '../../../../core/decide/launch/prepare.ts';
import { readFleetReply } from '../../../../core/decide/launch/reply.ts';
import { chooseSubnets } from '../../../../core/decide/launch/subnets.ts';
import { image, order, reservation, resolvedClass, settingsWith } from './fixtures.ts';

const overridesOf = ({ request }) => request.templates.flatMap(({ overrides }) => overrides);
const distinct = (prepared, field) => [...new Set(overridesOf(prepared).map((override) => override[field]))];
const prepare = (given) => prepareLaunch(order(given));
const short = (fields) => ({ ...fields, cause: 'test', until: 1 });
const subnet = (id, zone, freeAddresses) => ({ id, zone: `us-east-1${zone}`, zoneId: zone, freeAddresses });
const withSubnets = (...subnets) => resolvedClass({ resolution: { subnets } });
const withReservations = (...reservations) => ({
  resolved: resolvedClass({ resolution: { reservations } }),
  capacityTypes: ['reserved', 'spot', 'on-demand'],
});

describe('the capacity type', () => {
  test('falls from reserved to spot to on-demand to nothing, as each reply is marked', () => {
    const given = withReservations(reservation('cr-1', 'm5.large'));
    const shortages = [];
    const tried = [];
    for (let attempt = 0; attempt < 4; attempt++) {
      const prepared = prepare({ ...given, shortages: [...shortages] });
      tried.push(prepared.capacityType ?? prepared.kind);
      if (prepared.kind !== 'ready') break;
      const errors = overridesOf(prepared).map((one) => ({
        ...one,
        code: 'InsufficientInstanceCapacity',
        message: '',
      }));
      shortages.push(
        ...readFleetReply({ kind: 'answered', errors }, prepared.request, prepared.capacityType, 0).shortages,
      );
    }
    expect(tried).toEqual(['reserved', 'spot', 'on-demand', 'no-capacity']);
  });

  test('is never one that the order leaves out', () => {
    expect(prepare({ capacityTypes: ['spot'], shortages: [short({ capacityType: 'spot' })] }).kind).toBe('no-capacity');
  });

  test('is on-demand when all spot that is left costs more', () => {
    const shortages = [short({ capacityType: 'spot', instanceType: 'm5.large' })];
    expect(prepare({ types: ['m5.large', 'm5.4xlarge'], shortages }).capacityType).toBe('on-demand');
  });

  test.each([
    [['spot'], false, 'price-capacity-optimized'],
    [['spot'], true, 'capacity-optimized-prioritized'],
    [['on-demand'], false, 'lowest-price'],
    [['on-demand'], true, 'prioritized'],
  ])('%s with overlay %s is bought by %s', (capacityTypes, priceOverlayApplied, strategy) => {
    expect(prepare({ capacityTypes, priceOverlayApplied }).request).toMatchObject({
      market: capacityTypes[0],
      strategy,
    });
  });
});

describe('the types', () => {
  test.each([
    ['a GPU type is no substitute', ['m5.xlarge', 'g4dn.xlarge'], ['m5.xlarge']],
    ['a GPU type that was put first stays', ['g4dn.xlarge', 'g5.xlarge', 'm5.4xlarge'], ['g4dn.xlarge', 'm5.4xlarge']],
    ['GPU types all stay when there is nothing else', ['g4dn.xlarge', 'g5.xlarge'], ['g4dn.xlarge', 'g5.xlarge']],
  ])('%s', (_, types, want) => {
    expect(distinct(prepare({ types, capacityTypes: ['on-demand'] }), 'instanceType')).toEqual(want);
  });

  test('metal stays only where it was put first', () => {
    const asMetal = (types) =>
      JSON.parse(JSON.stringify(order({ types, capacityTypes: ['on-demand'] })).replaceAll('c5.24xlarge', 'c5.metal'));
    expect(distinct(prepareLaunch(asMetal(['c5.24xlarge', 'm5.24xlarge'])), 'instanceType')).toEqual([
      'c5.metal',
      'm5.24xlarge',
    ]);
    expect(distinct(prepareLaunch(asMetal(['m5.24xlarge', 'c5.24xlarge'])), 'instanceType')).toEqual(['m5.24xlarge']);
  });

  test('each boots the image for its architecture, and one with none is dropped', () => {
    expect(distinct(prepare({}), 'imageId')).toEqual(['ami-x86', 'ami-arm']);
    const resolved = resolvedClass({ resolution: { images: [image('ami-arm', 'arm64')] } });
    expect(distinct(prepareLaunch({ ...order(), resolved }), 'instanceType')).toEqual(['m6g.large']);
  });

  test('avoided pairs are left out only if enough others remain', () => {
    const avoid = [{ instanceType: 'm5.large', zone: 'us-east-1a' }];
    expect(overridesOf(prepare({ avoid }))).toHaveLength(5);
    expect(overridesOf(prepare({ avoid }))).not.toContainEqual(expect.objectContaining(avoid[0]));
    expect(overridesOf(prepare({ avoid, types: ['m5.large'] }))).toHaveLength(3);
  });

  test('minValues that shortages have broken stops a strict launch only', () => {
    const given = {
      requirements: [{ key: 'karpenter.k8s.aws/instance-family', operator: 'Exists', minValues: 2 }],
      shortages: [short({ instanceType: 'm6g.large' })],
    };
    expect(prepare(given)).toEqual({ kind: 'no-capacity', message: expect.stringContaining('minValues 2') });
    expect(prepare({ ...given, shortages: [] }).kind).toBe('ready');
    expect(prepare({ ...given, settings: settingsWith({ MIN_VALUES_POLICY: 'BestEffort' }) }).kind).toBe('ready');
  });
});

describe('subnets', () => {
  test('a zone that is short of addresses is left out while another has room', () => {
    const resolved = withSubnets(subnet('subnet-a', 'a', 5), subnet('subnet-b', 'b', 500));
    expect(distinct(prepare({ resolved }), 'subnetId')).toEqual(['subnet-b']);
  });

  test("with room nowhere, each zone's emptiest is tried", () => {
    const resolved = withSubnets(subnet('subnet-a1', 'a', 2), subnet('subnet-a2', 'a', 9), subnet('subnet-b', 'b', 1));
    expect(distinct(prepare({ resolved }), 'subnetId').sort()).toEqual(['subnet-a2', 'subnet-b']);
  });

  test('one that EC2 found full gives way to another in its zone', () => {
    const resolved = withSubnets(subnet('subnet-a1', 'a', 60_000), subnet('subnet-a2', 'a', 3));
    expect(distinct(prepare({ resolved, shortages: [short({ subnetId: 'subnet-a1' })] }), 'subnetId')).toEqual([
      'subnet-a2',
    ]);
  });

  test('a burst is shared in proportion to free addresses', () => {
    const resolved = withSubnets(subnet('subnet-a1', 'a', 3000), subnet('subnet-a2', 'a', 1000));
    const one = order({ resolved, types: ['m5.large'] });
    const pick = (claimName) => chooseSubnets({ ...one, claimName }, new Set(['us-east-1a']), 29).get('us-east-1a');
    const picks = Array.from({ length: 2000 }, (_, n) => pick(`claim-${n}`));
    expect(picks.filter((id) => id === 'subnet-a1').length / picks.length).toBeCloseTo(0.75, 1);
  });
});

describe('reservations', () => {
  test('each has a template that targets it, and one serves each type and zone', () => {
    const prepared = prepare(
      withReservations(
        reservation('cr-1', 'm5.large'),
        reservation('cr-2', 'm5.large'),
        reservation('cr-3', 'm6g.large'),
      ),
    );
    expect(prepared.request.market).toBe('on-demand');
    expect(prepared.templates.map(({ data }) => data.CapacityReservationSpecification)).toEqual(
      ['cr-1', 'cr-3'].map((CapacityReservationId) => ({
        CapacityReservationPreference: 'capacity-reservations-only',
        CapacityReservationTarget: { CapacityReservationId },
      })),
    );
  });

  test.each([
    [{ type: 'capacity-block' }, 'capacity-block', 'capacity-block'],
    [{ interruptible: true }, 'reserved-capacity', 'interruptible-capacity-reservation'],
  ])('%o is bought alone in its own market', (kind, market, MarketType) => {
    const prepared = prepare(withReservations(reservation('cr-1', 'm5.large', kind), reservation('cr-2', 'm6g.large')));
    expect([prepared.request.market, prepared.request.strategy]).toEqual([market, undefined]);
    expect(prepared.templates.map(({ data }) => data.InstanceMarketOptions)).toEqual([{ MarketType }]);
  });
});

describe('templates and tags', () => {
  test('the same order gives the same result, which survives being stored', () => {
    expect(JSON.parse(JSON.stringify(prepare({})))).toEqual(prepare({}));
  });

  test("the claim's name is on the instance, and in no template", () => {
    const [one, other] = [prepare({}), prepare({ claimName: 'general-other', clientToken: 'token-2' })];
    expect(other.templates).toEqual(one.templates);
    expect(one.templates[0].name).toMatch(/^tenon\.sh\/[0-9a-f]{16}$/);
    expect(one.request.tags).toEqual({
      'eks:eks-cluster-name': 'shop',
      'kubernetes.io/cluster/shop': 'owned',
      'karpenter.sh/nodepool': 'general',
      'karpenter.sh/nodeclaim': 'general-abcde',
      'karpenter.k8s.aws/ec2nodeclass': 'default',
      'tenon.sh/deployment': 'd-1',
    });
  });

  test('types with the same image and pod capacity share a template', () => {
    expect(prepare({ types: ['m5.large', 'c5.large', 'm5.xlarge'], capacityTypes: ['spot'] }).templates).toHaveLength(
      2,
    );
  });

  test('a long list of types is cut to six templates, but not below 15 types, nor under minValues', () => {
    const sizes = ['large', 'xlarge', '4xlarge', '16xlarge'];
    const listOf = (...families) => sizes.flatMap((size) => families.map((family) => `${family}.${size}`));
    const given = { types: listOf('m6i', 'c6i', 'r6i', 'm6g', 'c6g', 'r6g'), capacityTypes: ['on-demand'] };
    expect(prepare(given).templates).toHaveLength(6);
    expect(distinct(prepare(given), 'instanceType')).toEqual(expect.arrayContaining(given.types.slice(0, 18)));
    expect(prepare({ ...given, types: listOf('m6i', 'm6g') }).templates).toHaveLength(8);
    const requirements = [{ key: 'node.kubernetes.io/instance-type', operator: 'Exists', minValues: 20 }];
    expect(prepare({ ...given, requirements }).templates).toHaveLength(8);
  });
});

test.each([
  ['NodeClassTerminating', { resolved: resolvedClass({ deleting: true }) }],
  [
    'NodeClassNotReady',
    { resolved: resolvedClass({ resolution: { conditions: [{ type: 'Ready', status: 'False' }] } }) },
  ],
  ['NodeClassReadinessUnknown', { resolved: resolvedClass({ resolution: { conditions: [] } }) }],
  [
    'UserDataSizeLimitExceeded',
    { resolved: resolvedClass({ spec: { userData: `#!/bin/sh\n#${'x'.repeat(16_000)}` } }) },
  ],
  ['InvalidLabelOrTaint', { labels: { team: 'a,admin=true' } }],
  ['InvalidLabelOrTaint', { startupTaints: [{ key: 'k', value: 'v --anonymous-auth', effect: 'NoSchedule' }] }],
])('an order is invalid: %s', (reason, given) => {
  expect(prepare(given)).toMatchObject({ kind: 'invalid', reason });
});
