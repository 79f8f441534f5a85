/** Each test takes the facts of a simulated cluster, alters them, and asks for the decision. */

import { beforeAll, describe, expect, test } from 'vitest';
import { ANNOTATION } from '../../../../core/apis/kubernetes/names.ts';
import { allowanceOf } from '../../../../core/decide/disruption/allowances.ts';
import { viewDisruption } from '../../../../core/decide/disruption/disruption-view.ts';
import { decideConsolidation } from '../../../../core/decide/disruption-methods/consolidation.ts';
import { decideDisruption } from '../../../../core/decide/disruption-methods/decide.ts';
import { decideMarks } from '../../../../core/decide/disruption-methods/marks.ts';
import { methodOf } from '../../../../core/decide/disruption-methods/methods.ts';
import { unhealthyConditionOf } from '../../../../core/decide/disruption-methods/repair.ts';
import type { Claim } from '../../../../core/model/claim.ts';
import type { Node } from '../../../../core/model/cluster/model.ts';
import type { DisruptionFacts } from '../../../../core/model/facts.ts';
import type { MoveReason } from '../../../../core/model/move.ts';
import { readDisruptionFacts } from '../../../../core/store/facts.ts';
import { createWorld } from '../../../../sim/world.ts';
import { fullNodes } from '../../../scenarios/disruption/support.ts';
import { nodeClass, nodePool } from '../../../scenarios/support/manifests.ts';

const HOUR = 3_600_000;
let base: DisruptionFacts;

beforeAll(async () => {
  const pool = nodePool({ types: null, disruption: { budgets: [{ nodes: '50%' }] } });
  const objects = [pool, nodeClass(), fullNodes(10, { type: 'm5.xlarge', cpu: '100m' })];
  const world = await createWorld({ objects, settings: { pauseDisruption: true } });
  await world.runFor('3m');
  const facts = await readDisruptionFacts(world.context);
  if (!facts) throw new Error('there is no snapshot');
  base = { ...facts, settings: { ...facts.settings, pauseDisruption: false } };
});

/** Changes the first `count` claims. */
function withClaims(count: number, change: (claim: Claim) => Partial<Claim>, facts = base): DisruptionFacts {
  return {
    ...facts,
    claims: facts.claims.map((claim, index) => (index < count ? { ...claim, ...change(claim) } : claim)),
  };
}

function withCluster(change: object, facts = base): DisruptionFacts {
  return { ...facts, snapshot: { ...facts.snapshot, cluster: { ...facts.snapshot.cluster, ...change } } };
}

const labelled = (labels: object) => (claim: Claim) => ({ labels: { ...claim.labels, ...labels } });
const launched = (instance: object) => (claim: Claim) => ({
  instance: claim.instance && { ...claim.instance, ...instance },
});
const annotated = (annotations: object) => (claim: Claim) => ({
  annotations: { ...claim.annotations, ...annotations },
});
const retiredType = labelled({ 'node.kubernetes.io/instance-type': 'm0.large' });
const driftsIn = (facts: DisruptionFacts) =>
  decideMarks(viewDisruption(facts)).flatMap(({ set }) => set?.drift?.reason ?? []);

describe('drift', () => {
  test.each([
    ['NodePoolDrifted', annotated({ 'karpenter.sh/nodepool-hash': 'old' })],
    ['RequirementsDrifted', labelled({ 'karpenter.sh/capacity-type': 'spot' })],
    ['InstanceTypeNotFound', retiredType],
    ['NodeClassDrift', annotated({ 'karpenter.k8s.aws/ec2nodeclass-hash': 'old' })],
    ['AMIDrift', launched({ imageId: 'ami-old' })],
    ['SecurityGroupDrift', launched({ securityGroupIds: ['sg-old'] })],
    ['SubnetDrift', launched({ subnetId: 'subnet-old' })],
    ['PlacementGroupDrift', labelled({ 'karpenter.k8s.aws/placement-group-id': 'pg-old' })],
  ])('%s', (reason, change) => {
    expect(driftsIn({ ...withClaims(1, change), now: base.now + HOUR })).toEqual([reason]);
  });

  test("a hash of another version, a young claim's type and the bundled table drift nothing", () => {
    const otherVersion = annotated({ 'karpenter.sh/nodepool-hash': 'old', 'karpenter.sh/nodepool-hash-version': 'v3' });
    expect(driftsIn(withClaims(1, otherVersion))).toEqual([]);
    expect(driftsIn(withClaims(1, retiredType))).toEqual([]);
    expect(
      driftsIn({ ...withClaims(1, retiredType), now: base.now + HOUR, catalog: { ...base.catalog, bundled: true } }),
    ).toEqual([]);
  });
});

describe('a budget of 50% over ten nodes', () => {
  const deletion = { reason: 'Expired', message: '', at: 0 };
  const notReady = (count: number, facts = base) => {
    const names = facts.claims.slice(0, count).map(({ nodeName }) => nodeName);
    const nodes = facts.snapshot.cluster.nodes.map((node) =>
      names.includes(node.name) ? { ...node, conditions: [] } : node,
    );
    return withCluster({ nodes }, facts);
  };

  test.each([
    ['all Ready', () => base, 5],
    ['four not initialized', () => withClaims(4, () => ({ initializedAt: undefined })), 3],
    ['two draining', () => withClaims(2, () => ({ deletion })), 3],
    ['two terminating', () => withClaims(2, () => ({ deletion: { ...deletion, terminatingAt: 0 } })), 4],
    [
      'one in a move that no Node shows yet',
      () => withClaims(1, () => ({ move: { ...deletion, id: 'm', since: 0 } })),
      4,
    ],
    [
      'one both draining and not Ready',
      () =>
        notReady(
          1,
          withClaims(1, () => ({ deletion })),
        ),
      4,
    ],
    ['seven not Ready', () => notReady(7), 0],
  ])('%s', (_name, factsOf, allowed) => {
    const disruptionView = viewDisruption(factsOf());
    expect(disruptionView.view.pools.map((pool) => allowanceOf(disruptionView, pool, 'Empty').allowed)).toEqual([
      allowed,
    ]);
  });
});

describe('of the methods that want a node', () => {
  const drift = { reason: 'AMIDrift', message: 'It has an old image.', since: 0 };
  const wants: Record<MoveReason, (claim: Claim) => Partial<Claim>> = {
    Empty: () => ({}),
    Rebalance: () => ({ rebalanceAt: 0 }),
    Expired: ({ spec }) => ({ spec: { ...spec, expireAfter: '1s' } }),
    Drifted: () => ({ drift }),
    Underutilized: () => ({}),
  };
  const order = Object.keys(wants) as MoveReason[];

  /** Each reason has a node of its own. The most urgent has the last, so the order of the nodes cannot explain it. */
  function factsWith(reasons: readonly MoveReason[]): DisruptionFacts {
    const { nodePools, pods } = base.snapshot.cluster;
    const reasonAt = (index: number) => reasons.toReversed()[index] ?? 'Underutilized';
    const claims = base.claims.map((claim, index) => ({ ...claim, ...wants[reasonAt(index)](claim) }));
    const emptied = claims.find((_, index) => reasonAt(index) === 'Empty')?.nodeName;
    const annotations = { [ANNOTATION.rebalance]: 'true', [ANNOTATION.gracefulExpiry]: '1h' };
    return withCluster(
      {
        nodePools: nodePools.map((pool) => ({ ...pool, metadata: { ...pool.metadata, annotations } })),
        pods: pods.filter(({ nodeName }) => nodeName !== emptied),
      },
      { ...base, claims },
    );
  }

  test.each(order)('%s goes before those after it', (reason) => {
    const disruptionView = viewDisruption(factsWith(order.slice(order.indexOf(reason))));
    const decision = decideDisruption(disruptionView);
    const { proposals } = decision.search ? decideConsolidation(disruptionView, decision.search.input()) : decision;
    expect(new Set(proposals.map((proposal) => proposal.reason))).toEqual(new Set([reason]));
    expect(methodOf(reason).reason).toBe(reason);
  });
});

describe('consolidation', () => {
  function outcome(facts: DisruptionFacts) {
    const disruptionView = viewDisruption(facts);
    const { blockers, search } = decideDisruption(disruptionView);
    const found = search && decideConsolidation(disruptionView, search.input());
    const reasons = [...blockers.values(), ...(found?.blockers.values() ?? [])].map(({ reason }) => reason);
    return { removed: found?.proposals.flatMap(({ remove }) => remove).length ?? 0, reasons: [...new Set(reasons)] };
  }

  test('removes no more than the budget allows', () => {
    expect(outcome(base).removed).toBe(5);
  });

  test('removes nothing on bundled prices, or without a price', () => {
    const held = { removed: 0, reasons: ['UnknownPrice'] };
    expect(outcome({ ...base, catalog: { ...base.catalog, bundled: true } })).toEqual(held);
    expect(outcome(withClaims(10, retiredType))).toEqual(held);
  });

  test('removes nothing from a pool that has gone', () => {
    expect(outcome(withCluster({ nodePools: [] }))).toEqual({ removed: 0, reasons: ['NodePoolUnusable'] });
  });
});

test.each([
  ['Ready', 'Unknown', 30],
  ['AcceleratedHardwareReady', 'False', 10],
  ['StorageReady', 'False', 30],
  ['StorageReady', 'Unknown', undefined],
  ['MemoryPressure', 'True', undefined],
] as const)('repair tolerates %s=%s for %s minutes', (type, status, minutes) => {
  const node = { conditions: [{ type, status, lastTransitionTime: '1970-01-01T00:00:00Z' }] } as unknown as Node;
  expect(unhealthyConditionOf(node)?.dueAt).toBe(minutes && minutes * 60_000);
});
