/** What `disrupt` decides otherwise once a cluster has hundreds of nodes. */

import { beforeAll, describe, expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { viewDisruption } from '../../../../core/decide/disruption/disruption-view.ts';
import { decideDisruption, reviseProposals } from '../../../../core/decide/disruption-methods/decide.ts';
import { intervalAfter } from '../../../../core/decide/disruption-methods/search-input.ts';
import { moveSteps } from '../../../../core/decide/disruption-methods/steps.ts';
import { factsFrom, startingFacts } from '../../../../core/decide/forecast/facts.ts';
import { assumedResolution } from '../../../../core/decide/instance-types/assumed.ts';
import { bundledCatalog } from '../../../../core/decide/instance-types/bundled.ts';
import type { Claim } from '../../../../core/model/claim.ts';
import { clusterFrom } from '../../../../core/model/cluster/from-objects.ts';
import type { DisruptionFacts } from '../../../../core/model/facts.ts';
import type { Move } from '../../../../core/model/move.ts';
import { readSettings } from '../../../../core/model/settings.ts';
import { node, nodeClass, nodePool, pod } from '../../../scenarios/support/manifests.ts';

const NODES = 301;
const NOW = Date.UTC(2027, 0, 6);
const catalog = { ...bundledCatalog(), bundled: undefined };
const settings = readSettings({ CLUSTER_NAME: 'test', DEPLOYMENT_ID: 'test', AWS_REGION: catalog.region });

/** Every node holds two pods' worth and runs two, but `spare`, which runs one and is the only one that has not drifted. */
function driftedCluster(pool: Parameters<typeof nodePool>[0] = {}): DisruptionFacts {
  const status = {
    allocatable: { cpu: '1900m', memory: '7Gi', pods: 29 },
    conditions: [{ type: 'Ready', status: 'True' }],
  };
  const objects = Array.from({ length: NODES }, (_, index) => {
    const name = index === 0 ? 'spare' : `n${index}`;
    const labels = { [LABEL.hostname]: name, [LABEL.initialized]: 'true' };
    const pods = ['a', 'b']
      .slice(index === 0 ? 1 : 0)
      .map((slot) => pod(`${name}-${slot}`, { node: name, cpu: '900m' }));
    return [{ ...node(name, { type: 'm5.large', labels }), status }, ...pods];
  });
  const cluster = clusterFrom([nodePool(pool), nodeClass(), ...objects.flat()]);
  const resolutionOf = (given: Parameters<typeof assumedResolution>[1]) => assumedResolution(catalog, given);
  const facts = startingFacts(factsFrom({ cluster, catalog, settings, resolutionOf }, NOW));
  const drift = { reason: 'NodePoolDrifted', message: 'It has changed.', since: 0 };
  return withClaims(facts, ({ name }) => (name === 'spare' ? {} : { drift }));
}

function withClaims(facts: DisruptionFacts, change: (claim: Claim) => Partial<Claim>): DisruptionFacts {
  return { ...facts, claims: facts.claims.map((claim) => ({ ...claim, ...change(claim) })) };
}

const proposalsOf = (facts: DisruptionFacts) => decideDisruption(viewDisruption(facts)).proposals;
const namesOf = (proposals: ReturnType<typeof proposalsOf>) => proposals.map(({ remove }) => remove[0]?.node.name);

let drifted: DisruptionFacts;
beforeAll(() => {
  drifted = driftedCluster();
});

describe('a rollout', () => {
  test('starts a move for each hundred nodes, and no two count on the same room', () => {
    const onNewNodes = proposalsOf(drifted).map(({ newNodes }) => newNodes.flatMap(({ pods }) => pods).length);
    expect(onNewNodes).toEqual([1, 2, 2, 2]);
  });

  test('decides the same from a warm function as from a copy of its facts', () => {
    const { cluster } = drifted.snapshot;
    const next = { ...cluster, pods: cluster.pods.map((it, index) => (index % 9 === 0 ? { ...it } : it)) };
    const stepsFrom = (given: typeof cluster) =>
      moveSteps(proposalsOf({ ...drifted, snapshot: { ...drifted.snapshot, cluster: given } }));
    stepsFrom(cluster);
    expect(stepsFrom(next)).toEqual(stepsFrom(structuredClone(next)));
  });

  test('starts its canary alone', () => {
    const unproven = withClaims(drifted, ({ drift }) => ({ drift: drift && { ...drift, since: NOW + 1 } }));
    expect(proposalsOf(unproven).map(({ rollout }) => rollout?.canary)).toEqual([true]);
  });

  test.each([
    ['while one change was being marked is proof', 500, 'NodePoolDrifted', 4],
    ['before a later change is no proof', 61_000, 'NodePoolDrifted', 1],
    ['just before another kind of change is no proof', 500, 'AMIDrift', 1],
  ])('a node launched %s', (_, gapMs, reason, moves) => {
    const start = NOW - 100_000;
    const facts = withClaims(drifted, ({ name, drift }) => ({
      createdAt: name === 'spare' ? start + 1 : 0,
      drift: drift && { ...drift, ...(name.endsWith('7') ? { reason, since: start + gapMs } : { since: start }) },
    }));
    expect(proposalsOf(facts)).toHaveLength(moves);
  });

  test('keeps to the budget', () => {
    expect(proposalsOf(driftedCluster({ disruption: { budgets: [{ nodes: '2' }] } }))).toHaveLength(2);
  });

  test('after a lost race, keeps the moves whose nodes are still due and that the budget still allows', () => {
    const facts = driftedCluster({ disruption: { budgets: [{ nodes: '4' }] } });
    const proposals = proposalsOf(facts);
    const [first, second, third] = namesOf(proposals);
    const deletion = { reason: 'Interrupted', message: '', at: NOW };
    const changes: Record<string, Partial<Claim>> = {
      [String(first)]: { drift: undefined },
      n7: { deletion },
      n8: { deletion },
    };
    const later = withClaims(facts, ({ name }) => changes[name] ?? {});
    expect(namesOf(reviseProposals(viewDisruption(later), proposals))).toEqual([second, third]);
  });

  test('with no room for another move, says that its nodes wait for others', () => {
    const { proposals, blockers } = decideDisruption(viewDisruption(drifted), 0);
    expect([proposals, blockers.get('n1')?.reason]).toEqual([[], 'AwaitsOtherMoves']);
  });
});

test.each([
  ['a quick search that found nothing', 100_000, 0, 60],
  ['a quick search that found a move', 100_000, 1, 15],
  ['a long search that found little', 2_000_000, 1, 174],
  ['a long search that found much', 2_000_000, 4, 15],
  ['the longest search', 9_000_000, 0, 300],
])('after %s (%i steps, %i nodes), the next comes in %i s', (_, steps, removed, seconds) => {
  const moves = Array.from({ length: removed }, () => ({ startedAt: NOW, claims: ['gone'] }) as unknown as Move);
  const intervalMs = intervalAfter(viewDisruption({ ...drifted, moves }), { revision: 1, at: NOW, cursor: 0, steps });
  expect(Math.round(intervalMs / 1000)).toBe(seconds);
});
