/** Rules about the types that a pool's requirements leave. What a catalog cannot know is never held against a pool. */

import { LABEL, WELL_KNOWN_LABELS } from '../../apis/kubernetes/names.ts';
import type { Requirement } from '../../apis/kubernetes/objects.ts';
import { allowsValue, labelValue } from '../../apis/kubernetes/selectors.ts';
import type { NodePool } from '../../apis/manifests/node-pool.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import { formatRequirement } from '../scheduling/requirements.ts';
import type { Finding, LintInput, Path } from './model.ts';
import { allowsCapacityType, contradictionIn, poolRequirementsOf } from './pool-requirements.ts';

/** What spot-to-spot consolidation needs, and what keeps a fleet out of the most interrupted pools. */
const ENOUGH_FOR_SPOT = 15;
const ENOUGH_ON_DEMAND = 3;
const REQUIREMENTS = ['spec', 'template', 'spec', 'requirements'];
const NAMING_KEYS: readonly string[] = [LABEL.instanceType, 'karpenter.k8s.aws/instance-family'];
/** Keys for which even the bundled table has every value. */
const COVERED_KEYS: readonly string[] = [LABEL.os, LABEL.arch, LABEL.capacityType, LABEL.windowsBuild];
const PLACE_KEYS: readonly string[] = [LABEL.zone, LABEL.region];
const ACCOUNT_KEY = /\/(zone-id|capacity-reservation-.*|placement-group-.*)$/;

export function instanceTypeFindings(input: LintInput): Finding[] {
  const typesOf = new Map(
    input.usablePools.map(({ manifest, instanceTypes }) => [manifest.metadata.name, instanceTypes]),
  );
  return input.pools.flatMap((pool) => {
    const constraints = poolRequirementsOf(pool);
    const clash = contradictionIn(constraints);
    if (clash) {
      const message = `No node can meet ${clash.map(formatRequirement).join(' and ')}, so the pool launches nothing.`;
      const path = pathOf(pool, constraints, clash.at(-1));
      return { rule: 'requirements-unmet', subject: pool, path, message, fix: 'remove or widen one of them.' };
    }
    const types = typesOf.get(pool.metadata.name);
    // Reservations come and go, and a pool that uses nothing else is meant to be narrow.
    const isReservedOnly = !allowsCapacityType(pool, 'spot') && !allowsCapacityType(pool, 'on-demand');
    return types && !isReservedOnly ? judge(pool, types, input) : [];
  });
}

/** The types that meet those of the requirements that can be checked. */
export function typesMeeting(
  types: readonly InstanceType[],
  requirements: readonly Requirement[],
  input: LintInput,
): InstanceType[] {
  const checked = requirements.filter(({ key }) => isCheckable(key, input));
  return types.filter(
    ({ labels, offerings, unsuitable }) =>
      !unsuitable &&
      offerings.some((offering) =>
        checked.every((each) =>
          allowsValue(each, labelValue(offering.labels, each.key) ?? labelValue(labels, each.key)),
        ),
      ),
  );
}

function isCheckable(key: string, { partialCatalog, assumedResolution }: LintInput): boolean {
  if (!WELL_KNOWN_LABELS.has(key) || key === LABEL.tenancy) return false;
  return !(assumedResolution && ACCOUNT_KEY.test(key)) && !(partialCatalog && PLACE_KEYS.includes(key));
}

function judge(subject: NodePool, all: readonly InstanceType[], input: LintInput): Finding[] {
  const constraints = poolRequirementsOf(subject);
  const types = typesMeeting(all, constraints, input);
  const isComplete = !input.partialCatalog || constraints.some((each) => namesOnlyKnown(each, all));
  if (types.length === 0) return [nothingMeets(subject, all, isComplete, input)];
  if (!isComplete) return [];
  const short = constraints.find(({ key, minValues = 0 }) => {
    const values = new Set(types.flatMap(({ labels }) => labelValue(labels, key) ?? []));
    return values.size > 0 && values.size < minValues;
  });
  if (!short) return tooFew(subject, types.length);
  return [
    {
      rule: 'requirements-unmet',
      subject,
      path: [...pathOf(subject, constraints, short), 'minValues'],
      message: `The types that the pool allows have fewer than ${short.minValues} values of ${short.key}. Under the Strict policy, it launches nothing.`,
      fix: 'lower minValues, or widen the other requirements.',
    },
  ];
}

function namesOnlyKnown({ key, operator, values = [] }: Requirement, all: readonly InstanceType[]): boolean {
  return (
    operator === 'In' &&
    NAMING_KEYS.includes(key) &&
    values.every((value) => all.some(({ labels }) => labels[key] === value))
  );
}

function nothingMeets(subject: NodePool, all: readonly InstanceType[], isComplete: boolean, input: LintInput): Finding {
  const constraints = poolRequirementsOf(subject);
  const excludesAll = (some: readonly Requirement[]) => typesMeeting(all, some, input).length === 0;
  const alone = constraints.find((each) => excludesAll([each]));
  const culprit = alone ?? constraints.find((_, index) => excludesAll(constraints.slice(0, index + 1)));
  const path = pathOf(subject, constraints, culprit);
  const what = culprit
    ? `${formatRequirement(culprit)}${alone ? '' : ' together with the other requirements'}`
    : 'its needs';
  if (isComplete || excludesAll(constraints.filter(({ key }) => COVERED_KEYS.includes(key)))) {
    const message = `No instance type that the pool's EC2NodeClass can launch meets ${what}, so the pool launches nothing.`;
    return { rule: 'requirements-unmet', subject, path, message, fix: 'correct or widen the requirement.' };
  }
  return {
    rule: 'requirements-unchecked',
    subject,
    path,
    message: `No type in the bundled table meets ${what}. The table has only the common families; if EC2 has none either, the pool launches nothing.`,
    fix: 'check the spelling, or give --catalog a file from `tenon catalog export`.',
  };
}

function tooFew(subject: NodePool, count: number): Finding[] {
  const isSpot = allowsCapacityType(subject, 'spot');
  const enough = isSpot ? ENOUGH_FOR_SPOT : ENOUGH_ON_DEMAND;
  if (count >= enough) return [];
  const outcome = isSpot
    ? 'Spot nodes are interrupted more often, and are harder to replace.'
    : 'A shortage at EC2 then leaves pods pending.';
  return [
    {
      rule: 'few-instance-types',
      subject,
      path: REQUIREMENTS,
      message: `The pool allows only ${count} instance type${count === 1 ? '' : 's'}. ${outcome}`,
      fix: `allow ${enough} or more, by category and generation rather than by name.`,
    },
  ];
}

function pathOf(pool: NodePool, constraints: readonly Requirement[], one: Requirement | undefined): Path {
  if (!one) return REQUIREMENTS;
  const index = constraints.indexOf(one);
  const isLabel = index >= pool.spec.template.spec.requirements.length;
  return isLabel ? ['spec', 'template', 'metadata', 'labels', one.key] : [...REQUIREMENTS, index];
}
