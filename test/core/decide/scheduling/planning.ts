import { expect, test } from 'vitest';
import { checkPlan } from '../../../../core/decide/checking/check-plan.ts';
import { planNodes } from '../../../../core/decide/planning/plan-nodes.ts';
import { instanceType, planInput, pod, pool } from '../checking/build.ts';

export const TYPES = [instanceType('m.2', 2), instanceType('m.4', 4), instanceType('m.8', 8)];

export const replicas = (name, count, spec = {}) => Array.from({ length: count }, (_, i) => pod(`${name}-${i}`, spec));

/** The plan, which the independent checker must accept. */
export function planFor({ objects, pools = [pool('general', TYPES)], ...more }) {
  const input = planInput(objects.flat(), pools, more);
  const plan = planNodes(input);
  expect(checkPlan(input, plan)).toEqual([]);
  return plan;
}

const names = (pods) => pods.map(({ name }) => name).sort();
const byNewNode = (describe) => (plan) => plan.newNodes.map(describe).sort();

/** The ways in which a row can look at a plan. */
const VIEWS = {
  types: byNewNode(({ options }) => options[0].instanceType),
  pools: byNewNode(({ nodePool }) => nodePool),
  bought: byNewNode(({ options }) => options[0].offerings[0].capacityType),
  options: byNewNode(({ options }) => options.map(({ instanceType }) => instanceType).join(' ')),
  teams: byNewNode(({ labels }) => labels.team),
  together: byNewNode(({ pods }) => names(pods).join(' ')),
  /** For each pod on a new node, the zones that the node may be in. */
  zones: ({ newNodes }) =>
    newNodes
      .flatMap(({ pods, options }) => {
        const zones = new Set(options.flatMap(({ offerings }) => offerings.map(({ zone }) => zone)));
        return pods.map(() => [...zones].sort().join(''));
      })
      .sort(),
  placed: ({ placements }) => placements.map(({ pod, target }) => `${pod.name} ${target}`).sort(),
  unplaced: ({ unplaced }) => names(unplaced.map(({ pod }) => pod)),
};

/** A row that does not say otherwise wants every pod placed. */
export function testRows(rows) {
  for (const { name, want, ...given } of rows) {
    test(name, () => {
      const plan = planFor(given);
      const wanted = { unplaced: [], ...want };
      expect(Object.fromEntries(Object.keys(wanted).map((view) => [view, VIEWS[view](plan)]))).toEqual(wanted);
    });
  }
}
