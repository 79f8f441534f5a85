import { expect, test } from 'vitest';
import { checkPlan } from '../../core/decide/checking/check-plan.ts';
import { planNodes } from '../../core/decide/planning/plan-nodes.ts';
import { planInput } from '../core/decide/checking/build.ts';
import { findPlace } from './brute-force.ts';
import { generate } from './generate.ts';
import { smallestFault } from './shrink.ts';

/** `SEEDS=5000` searches further, and `FIRST_SEED=17 SEEDS=1` repeats one failure. */
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 120) }, (_, index) => FIRST_SEED + index);

const withoutEffort = (input) => ({ ...input, options: { ...input.options, effort: 0 } });
const firstFault = (input) => checkPlan(input, planNodes(input))[0];
const podLeftOut = (input) => findPlace(input, planNodes(input));

function changesOnRepeat(input) {
  const copy = structuredClone(input);
  // The second run finds the planner's caches warm, and the copy finds them cold.
  const plans = [input, input, copy].map((each) => JSON.stringify(planNodes(each)));
  return new Set(plans).size > 1 ? 'the plans differ' : undefined;
}

const properties = {
  'the checker accepts every plan': firstFault,
  'no pod is left out that a brute-force search can place': podLeftOut,
  'the same input gives the same plan': changesOnRepeat,
  'a plan made with no effort is valid': (input) => firstFault(withoutEffort(input)),
  'a plan made with no effort is complete': (input) => podLeftOut(withoutEffort(input)),
};

for (const [name, property] of Object.entries(properties)) {
  test(name, () => {
    for (const seed of SEEDS) expect(smallestFault(generate(seed), property), `seed ${seed}`).toBeUndefined();
  });
}

test('the checker accepts every plan for workloads large enough to be repacked', () => {
  for (const seed of SEEDS) expect(smallestFault(generate(seed, 60), firstFault), `seed ${seed}`).toBeUndefined();
});

test('the generated clusters need new nodes, use existing ones and have pods that fit nowhere', () => {
  const plans = Array.from({ length: 100 }, (_, seed) => generate(seed)).map(({ objects, pools, more }) =>
    planNodes(planInput(objects, pools, more)),
  );
  for (const list of ['newNodes', 'placements', 'unplaced'])
    expect(plans.filter((plan) => plan[list].length > 0).length).toBeGreaterThan(20);
});

test('the brute-force search finds a place for a pod that is wrongly left out', () => {
  const { objects, pools, more } = generate(1);
  const input = planInput(objects, pools, more);
  const unplaced = input.pods.map((pod) => ({ pod, reason: 'no reason' }));
  expect(findPlace(input, { newNodes: [], placements: [], unplaced })).toMatch(/fits .*, but was left out/);
});
