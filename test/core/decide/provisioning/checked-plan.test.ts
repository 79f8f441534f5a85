import { expect, test } from 'vitest';
import { checkPlan } from '../../../../core/decide/checking/check-plan.ts';
import { planNodes } from '../../../../core/decide/planning/plan-nodes.ts';
import { planAndCheck } from '../../../../core/decide/provisioning/checked-plan.ts';
import { instanceType, planInput, pod, pool } from '../checking/build.ts';

const TYPES = [instanceType('m.small', 2), instanceType('m.big', 8)];
const POOLS = [pool('first', TYPES, { weight: 10 }), pool('second', TYPES)];
const workloads = (count) => Array.from({ length: count }, (_, index) => pod(`app${index}-0`));

const refusing = (isBad) => (input, plan) => [
  ...checkPlan(input, plan),
  ...(plan.newNodes.some(isBad) ? ['a made-up fault'] : []),
];
const holdsOdd = ({ pods }) => pods.some(({ name }) => name.includes('odd'));
const unplacedNames = ({ unplaced }) => unplaced.map(({ pod }) => pod.name).sort();
const poolsOf = ({ newNodes }) => [...new Set(newNodes.map(({ nodePool }) => nodePool))];

test('a plan that passes is kept as it is', () => {
  const input = planInput(workloads(5), POOLS);
  expect(planAndCheck(input)).toEqual({ plan: planNodes(input), faults: [] });
});

test('workloads that spoil the plan are set aside, and their neighbours still get the heavier pool', () => {
  const input = planInput([...workloads(200), pod('odd-0'), pod('odd-1'), pod('app1odd-0')], POOLS);
  const { plan, faults } = planAndCheck(input, refusing(holdsOdd));
  expect(faults).toEqual(['a made-up fault']);
  expect(unplacedNames(plan)).toEqual(['app1odd-0', 'odd-0', 'odd-1']);
  expect(plan.unplaced[0].reason).toMatch(/a fault in tenon.*a made-up fault/);
  expect(poolsOf(plan)).toEqual(['first']);
  expect(checkPlan(input, plan)).toEqual([]);
});

test('a pool that spoils the plan is set aside, and its pods go to the next', () => {
  const picky = pod('picky-0', { nodeSelector: { 'karpenter.sh/nodepool': 'first' } });
  const input = planInput([...workloads(100), picky], POOLS);
  const { plan } = planAndCheck(
    input,
    refusing(({ nodePool }) => nodePool === 'first'),
  );
  expect(poolsOf(plan)).toEqual(['second']);
  expect(unplacedNames(plan)).toEqual(['picky-0']);
  expect(plan.unplaced[0].reason).toMatch(/first.*a fault in tenon/);
  expect(checkPlan(input, plan)).toEqual([]);
});

test('a pod that makes the planner throw stops no other', () => {
  const given = planInput([...workloads(3), pod('odd-0')], POOLS);
  const broken = (each) => ({ ...each, shape: { ...each.shape, id: 'broken', spread: undefined } });
  const pods = given.pods.map((each) => (each.name === 'odd-0' ? broken(each) : each));
  const { plan, faults } = planAndCheck({ ...given, pods });
  expect(faults[0]).toContain('TypeError');
  expect(unplacedNames(plan)).toEqual(['odd-0']);
  expect(plan.newNodes.flatMap(({ pods }) => pods)).toHaveLength(3);
});

test('when every plan is refused, nothing is launched and the search ends', () => {
  let checks = 0;
  const { plan } = planAndCheck(planInput(workloads(200), POOLS), () => [`fault ${++checks}`]);
  expect(plan.newNodes).toEqual([]);
  expect(plan.unplaced).toHaveLength(200);
  expect(checks).toBeLessThan(60);
});
