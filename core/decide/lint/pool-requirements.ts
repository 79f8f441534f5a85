/** Which nodes a pool allows and which pods it could take, judged from manifests alone. */

import { LABEL, WELL_KNOWN_LABELS } from '../../apis/kubernetes/names.ts';
import type { Requirement, Taint } from '../../apis/kubernetes/objects.ts';
import { allowsValue, parseInteger } from '../../apis/kubernetes/selectors.ts';
import { isSoft } from '../../apis/kubernetes/taints.ts';
import type { NodePool } from '../../apis/manifests/node-pool.ts';
import { groupBy } from '../../base/collections.ts';
import type { PodShape } from '../../model/cluster/model.ts';
import type { CapacityType } from '../../model/instance-type.ts';
import { blockingTaint, canonicalKey, requiredTerms, requirementsOf } from '../scheduling/requirements.ts';

/**
 * The pool's requirements in their written order, then one for each label. Deprecated keys are replaced by current
 * ones.
 */
export function poolRequirementsOf({ spec: { template } }: NodePool): Requirement[] {
  return withCurrentKeys([...template.spec.requirements, ...requirementsOf(template.metadata?.labels ?? {})]);
}

function withCurrentKeys(requirements: readonly Requirement[]): Requirement[] {
  return requirements.map((requirement) => ({ ...requirement, key: canonicalKey(requirement.key) }));
}

/** The requirements on the first key for which no value, nor the lack of one, meets them all. */
export function contradictionIn(requirements: readonly Requirement[]): Requirement[] | undefined {
  return [...groupBy(requirements, ({ key }) => key).values()].find((group) => {
    const named = group.flatMap(({ values = [] }) => values);
    const between = named.map(parseInteger).flatMap((bound) => [String(bound - 1), String(bound + 1)]);
    const candidates = [undefined, '(any other)', ...named, ...between];
    return !candidates.some((value) => group.every((requirement) => allowsValue(requirement, value)));
  });
}

export function allowsCapacityType(pool: NodePool, capacityType: CapacityType): boolean {
  return poolRequirementsOf(pool).every((each) => each.key !== LABEL.capacityType || allowsValue(each, capacityType));
}

export function hardTaintsOf(pool: NodePool): Taint[] {
  return (pool.spec.template.spec.taints ?? []).filter((taint) => !isSoft(taint));
}

/** Whether the pool's taints and labels allow the pod. Its requests are not looked at. */
export function mayRunIn(shape: PodShape, pool: NodePool): boolean {
  if (blockingTaint(shape, hardTaintsOf(pool))) return false;
  const { name } = pool.spec.template.spec.nodeClassRef;
  const own = [
    ...poolRequirementsOf(pool),
    ...requirementsOf({ [LABEL.nodePool]: pool.metadata.name, [LABEL.nodeClass]: name }),
  ];
  const isGiven = ({ key }: Requirement) => WELL_KNOWN_LABELS.has(key) || own.some((other) => other.key === key);
  return requiredTerms(shape)
    .map(withCurrentKeys)
    .some(
      (term) =>
        term.every((each) => isGiven(each) || allowsValue(each, undefined)) && !contradictionIn([...own, ...term]),
    );
}
