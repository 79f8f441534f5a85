import { expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { checkPlan } from '../../../../core/decide/checking/check-plan.ts';
import { mayFitElsewhere } from '../../../../core/decide/consolidation/free-room.ts';
import { searchConsolidation } from '../../../../core/decide/consolidation/search.ts';
import { withoutNodes } from '../../../../core/decide/consolidation/simulate.ts';
import { planNodes } from '../../../../core/decide/planning/plan-nodes.ts';
import { seededRandom } from '../../../../sim/random.ts';
import { app, instanceType, offering, pool, ZONES } from '../checking/build.ts';
import { inputOf, machine, TYPES } from './fleet.ts';

const DEARER = [2, 4, 8].map((cpus) =>
  instanceType(`d.${cpus}`, cpus, { offerings: ZONES.map((zone) => offering(zone, cpus / 15)) }),
);

function randomInput(seed) {
  const random = seededRandom(seed);
  const pick = (values) => values[Math.floor(random() * values.length)];
  const apart = {
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: LABEL.hostname, labelSelector: app('apart') }],
  };
  const spread = {
    maxSkew: 1,
    topologyKey: LABEL.zone,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: app('spread'),
  };
  const special = [
    { owner: 'apart', affinity: { podAntiAffinity: apart } },
    { owner: 'spread', topologySpreadConstraints: [spread] },
    { owner: 'port', hostPort: 80 },
    { owner: 'zonal', nodeSelector: { [LABEL.zone]: 'b' } },
    100,
  ];
  const machines = Array.from({ length: pick([3, 8, 16]) }, (_, index) => {
    const cpus = pick([4, 8]);
    const pods = Array.from({ length: pick([1, 2, 3]) }, () => pick([50, 150, 280]) * cpus);
    return machine(`n${index}`, cpus, [...pods, pick(special)], {
      zone: pick(ZONES),
      price: cpus / pick([20, 20, 15]),
    });
  });
  const pools = [pool('default', [...TYPES, ...DEARER], { headroom: pick([{}, { cpu: 0 }, { nodes: 0 }]) })];
  return inputOf(machines, { pools, allowed: { default: pick([1, 3, 100]) } });
}

test.each(Array.from({ length: 25 }, (_, seed) => seed))(
  'seed %i: the moves hold together, and each pays at its worst',
  (seed) => {
    const input = randomInput(seed);
    const { moves, blockers } = searchConsolidation(input);
    const remove = moves.flatMap((move) => move.remove);
    const [newNodes, placements] = [moves.flatMap((move) => move.newNodes), moves.flatMap((move) => move.placements)];

    expect(moves).not.toEqual([]);
    expect(checkPlan(withoutNodes(input.base, remove), { newNodes, placements, unplaced: [] })).toEqual([]);
    expect(remove.length).toBeLessThanOrEqual(input.allowed.get('default'));
    expect([...blockers.keys(), ...remove.map(({ node }) => node.name)].sort()).toEqual(
      input.candidates.map(({ node }) => node.name).sort(),
    );
    expect([...blockers.values()].filter(({ reason }) => reason === 'PlanFailedCheck')).toEqual([]);
    for (const move of moves) {
      const dearest = move.newNodes.map(({ options }) =>
        Math.max(...options.flatMap((it) => it.offerings.map(({ price }) => price))),
      );
      const total = (prices) => prices.reduce((sum, price) => sum + price, 0);
      expect(total(dearest)).toBeLessThan(total(move.remove.map(({ price }) => price)));
    }
    expect(searchConsolidation(input).moves).toEqual(moves);
  },
);

test('the quick test of room refuses only nodes whose pods the planner cannot place either', () => {
  const random = seededRandom(1);
  const sizeOf = () => ({ cpu: `${100 + Math.floor(random() * 1500)}m`, memory: `${Math.ceil(random() * 5000)}Mi` });
  const outcomes = Array.from({ length: 60 }).flatMap(() => {
    const machines = ['a', 'b', 'c', 'd'].map((name) => machine(name, 4, [sizeOf(), sizeOf(), sizeOf()]));
    const { base, candidates } = inputOf(machines, { pools: [], closed: random() < 0.3 ? ['d'] : [] });
    return candidates.map((candidate) => {
      const isPlaced = planNodes(withoutNodes(base, [candidate])).unplaced.length === 0;
      return `${mayFitElsewhere(candidate, base) ? 'passed' : 'refused'} ${isPlaced ? 'placed' : 'unplaced'}`;
    });
  });
  expect(new Set(outcomes)).toEqual(new Set(['passed placed', 'passed unplaced', 'refused unplaced']));
});
