import { expect, test } from 'vitest';
import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { planNodes } from '../../../../core/decide/planning/plan-nodes.ts';
import { seededRandom } from '../../../../sim/random.ts';
import {
  daemonSet,
  GI,
  instanceType,
  node,
  offering,
  planInput,
  pod,
  pool,
  required,
  spread,
  term,
  ZONES,
} from '../checking/build.ts';
import { planFor, replicas, testRows } from '../scheduling/planning.ts';

function sized(name, cpus, gibibytes, price) {
  const offerings = ZONES.map((zone) => offering(zone, price));
  return instanceType(name, cpus, { resources: { memory: gibibytes * GI, pods: 200 }, offerings });
}

const costOf = ({ newNodes }) => newNodes.reduce((sum, { options }) => sum + options[0].offerings[0].price, 0);
const general = (...types) => [pool('general', types)];
const TYPES = [
  sized('c.4', 4, 8, 0.17),
  sized('m.4', 4, 16, 0.19),
  sized('r.4', 4, 32, 0.25),
  sized('m.8', 8, 32, 0.38),
  sized('r.16', 16, 128, 1.1),
];

testRows([
  {
    name: 'small nodes are used where they are cheaper',
    objects: [replicas('web', 3, { cpu: 3.5 })],
    pools: general(...TYPES),
    want: { types: ['c.4', 'c.4', 'c.4'] },
  },
  {
    name: 'pods of opposite shapes share a node',
    objects: [
      replicas('calc', 2, { cpu: 3, requests: { memory: '2Gi' } }),
      replicas('cache', 2, { cpu: 0.9, requests: { memory: '14Gi' } }),
    ],
    pools: general(sized('c.4', 4, 8, 0.17), sized('m.4', 4, 16, 0.19), sized('r.16', 16, 128, 1.1)),
    want: { types: ['m.4', 'm.4'] },
  },
  {
    name: 'a whole cluster is not put on one machine to save next to nothing',
    objects: [replicas('web', 12)],
    pools: general(sized('m.4', 4, 16, 0.2), sized('m.8', 8, 32, 0.399)),
    want: { types: ['m.4', 'm.4'] },
  },
  {
    name: 'a cluster that has other nodes takes the saving',
    objects: [node('n1', 'a', { unschedulable: true }), replicas('web', 12)],
    pools: general(sized('m.4', 4, 16, 0.2), sized('m.8', 8, 32, 0.399)),
    want: { types: ['m.8'] },
  },
  {
    name: 'at near-equal cost, types with alternatives are preferred',
    objects: [replicas('web', 6, { cpu: 3.5 })],
    pools: general(
      sized('lone.8', 8, 32, 0.399),
      sized('dear.32', 32, 128, 9),
      ...[...'abcdefgh'].map((family) => sized(`${family}.4`, 4, 16, 0.2)),
    ),
    want: { types: Array(6).fill('a.4') },
  },
]);

/** The cheapest plan, by trying every way of dividing the pods among nodes. */
function optimum(pods) {
  const best = [0];
  const priceOf = (set) => {
    const members = pods.filter((_, index) => set & (1 << index));
    const holds = ({ allocatable }) =>
      ['cpu', 'memory'].every((name) => members.reduce((sum, it) => sum + it[name], 0) <= allocatable[name]);
    return TYPES.find(holds)?.offerings[0].price ?? Number.POSITIVE_INFINITY;
  };
  const prices = Array.from({ length: 1 << pods.length }, (_, set) => priceOf(set));
  for (let set = 1; set < prices.length; set++) {
    best[set] = Number.POSITIVE_INFINITY;
    for (let part = set; part > 0; part = (part - 1) & set)
      best[set] = Math.min(best[set], prices[part] + best[set ^ part]);
  }
  return best.at(-1);
}

test.each([9, 12])('plans for %i different pods are within 1% of the optimum on average', (length) => {
  const ratios = Array.from({ length: 12 }, (_, seed) => {
    const random = seededRandom(seed);
    const sizes = Array.from({ length }, () => ({
      cpu: 100 * Math.ceil(30 * random()),
      memory: GI * Math.ceil(12 * random()),
    }));
    const objects = sizes.map(({ cpu, memory }, index) => pod(`p${index}`, { cpu: `${cpu}m`, requests: { memory } }));
    return costOf(planFor({ objects, pools: general(...TYPES) })) / optimum(sizes);
  });
  expect(Math.min(...ratios)).toBeGreaterThan(1 - 1e-9);
  expect(ratios.reduce((sum, ratio) => sum + ratio) / ratios.length).toBeLessThan(1.01);
});

/** More distinct pods than one solve takes, so that they are divided by zone and then dealt out. */
const MANY = Array.from({ length: 450 }, (_, index) =>
  replicas(`s${index}`, 3, {
    cpu: `${100 + 3 * index}m`,
    requests: { memory: `${200 + ((index * 7919) % 5000)}Mi` },
    topologySpreadConstraints: index % 2 ? [spread(LABEL.zone, `s${index}`)] : [],
    affinity: index % 5 ? undefined : { podAntiAffinity: required(term(LABEL.hostname, `s${index}`)) },
  }),
);

test('a plan that is solved in parts is complete at any effort, and cheaper with some', () => {
  const plans = [0, 0.01, 1].map((effort) =>
    planFor({ objects: [daemonSet('logs', { cpu: '100m' }), ...MANY], pools: general(...TYPES), options: { effort } }),
  );
  expect(plans.flatMap(({ unplaced }) => unplaced)).toEqual([]);
  expect(costOf(plans[2])).toBeLessThan(0.8 * costOf(plans[0]));
});

test('the plan does not depend on the order of the pods', () => {
  const input = planInput(MANY.slice(0, 40).flat(), general(...TYPES));
  expect(planNodes({ ...input, pods: input.pods.toReversed() })).toEqual(planNodes(input));
});

test('progress only rises, and ends at 1', () => {
  const seen = [];
  planFor({ objects: MANY.slice(0, 10), onProgress: (done) => seen.push(done) });
  expect(seen).toEqual([...new Set([...seen, 1])].sort((a, b) => a - b));
});
