import { LABEL } from '../../apis/kubernetes/names.ts';
import { formatTaint } from '../../apis/kubernetes/taints.ts';
import { isStatic } from '../../apis/manifests/node-pool.ts';
import { groupBy } from '../../base/collections.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import type { Pool } from '../../model/plan.ts';
import { typesMeeting } from './instance-types.ts';
import type { Finding, LintInput } from './model.ts';
import { contradictionIn, poolRequirementsOf } from './pool-requirements.ts';

/** Finds pools that a pod could get either of: they have the same weight and taints, and an instance type in common. */
export function overlapFindings(input: LintInput): Finding[] {
  const dynamic = input.usablePools.filter(({ manifest }) => !isStatic(manifest));
  return [...groupBy(dynamic, weightAndTaints).values()].flatMap((rivals) =>
    rivals.length > 1 ? overlapsAmong(rivals, input) : [],
  );
}

function weightAndTaints({ manifest: { spec } }: Pool): string {
  return JSON.stringify([spec.weight ?? 0, (spec.template.spec.taints ?? []).map(formatTaint).sort()]);
}

function overlapsAmong(rivals: readonly Pool[], input: LintInput): Finding[] {
  const offers = rivals.map(({ manifest, instanceTypes }) => {
    const constraints = poolRequirementsOf(manifest);
    const types = typesMeeting(instanceTypes, constraints, input);
    return { manifest, constraints, types, kinds: new Set(types.map(kindOf)) };
  });
  return offers.flatMap(({ manifest: subject, constraints, types }, index): Finding[] => {
    for (const other of offers.slice(0, index)) {
      if (contradictionIn([...constraints, ...other.constraints])) continue;
      const shared = types.find((type) => other.kinds.has(kindOf(type)));
      if (!shared) continue;
      const message = `This pool and "${other.manifest.metadata.name}" have the same weight and taints, and both allow ${shared.name}. A pod that fits both may get either one's settings.`;
      const fix = 'give the preferred pool a higher spec.weight, or tell the two apart by a taint or a requirement.';
      return [{ rule: 'pools-overlap', subject, path: ['spec', 'weight'], message, fix }];
    }
    return [];
  });
}

/** The same type under Linux and under Windows serves different pods. */
function kindOf({ name, labels }: InstanceType): string {
  return `${name} ${labels[LABEL.os]} ${labels[LABEL.windowsBuild]}`;
}
