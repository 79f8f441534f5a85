import { expect, test } from 'vitest';
import { checkPlan } from '../../../../core/decide/checking/check-plan.ts';
import { instanceType, planInput, plannedNode, pool } from './build.ts';

export const TYPES = [
  instanceType('m.small', 2),
  instanceType('m.big', 8),
  instanceType('g.big', 8, { arch: 'arm64' }),
];

/**
 * Checks a plan written in short. `launch` lists new nodes as `{pods, types, zones}`, and `place` maps a node or
 * a claim to its pods. `edit` then changes the plan in ways that the short form cannot.
 */
function faultsOf({
  objects,
  types = TYPES,
  poolSpec,
  launch = [],
  place = {},
  unplaced = [],
  edit = (plan) => plan,
  ...more
}) {
  const general = pool('general', types, poolSpec);
  const input = planInput(
    objects,
    [general],
    typeof more.input === 'function' ? more.input(planInput(objects, [])) : more.input,
  );
  const named = (names) => names.map((name) => input.cluster.pods.find((pod) => pod.name === name));
  const newNodes = launch.map(({ pods, types: names = ['m.big'], zones = ['a'], labels, ...fields }) => {
    const choices = types
      .filter(({ name }) => names.includes(name))
      .flatMap((type) => type.offerings.filter(({ zone }) => zones.includes(zone)).map((offering) => [type, offering]));
    return { ...plannedNode(general, named(pods), choices, labels), ...fields };
  });
  const placements = Object.entries(place).flatMap(([target, names]) =>
    named(names).map((pod) => ({
      pod,
      target,
      inFlight: input.inFlight.some(({ claimName }) => claimName === target),
    })),
  );
  return checkPlan(
    input,
    edit({ newNodes, placements, unplaced: named(unplaced).map((pod) => ({ pod, reason: '' })) }),
  );
}

/** The plan is valid as `good` has it, and each of the `bad` changes brings the fault that it is named by. */
export function rule(name, good, bad = {}) {
  test(name, () => {
    expect(faultsOf(good)).toEqual([]);
    for (const [fault, change] of Object.entries(bad))
      expect(faultsOf({ ...good, ...change }).join('\n')).toContain(fault);
  });
}
