/** Which of EC2's vCPU quotas an instance type counts against. */

import { lineageOf } from '../../model/instance-record.ts';
import type { CapacityType } from '../../model/instance-type.ts';

/** The categories that have a vCPU quota of their own. All others share the Standard one. */
const QUOTA_OF_CATEGORY: ReadonlyMap<string | undefined, string> = new Map([
  ['dl', 'DL'],
  ['f', 'F'],
  ['g', 'G and VT'],
  ['gr', 'G and VT'],
  ['vt', 'G and VT'],
  ['hpc', 'HPC'],
  ['inf', 'Inf'],
  ['p', 'P'],
  ['trn', 'Trn'],
  ['u', 'High Memory'],
  ['x', 'X'],
]);

/**
 * Names the vCPU quota that a launch draws on, such as `on-demand Standard` or `spot G and VT`.
 * A reservation was counted when it was made, so a full on-demand quota does not rule it out.
 */
export function quotaOf(instanceType: string, capacityType: CapacityType): string {
  const { category, generation } = lineageOf(instanceType);
  if (capacityType === 'spot' && category === 'p' && generation === '5') return 'spot P5';
  return `${capacityType} ${QUOTA_OF_CATEGORY.get(category) ?? 'Standard'}`;
}
