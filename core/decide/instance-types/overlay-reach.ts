/** Which offerings of a pool a NodeOverlay applies to. */

import { LABEL, LABEL_ALIASES } from '../../apis/kubernetes/names.ts';
import type { Labels } from '../../apis/kubernetes/objects.ts';
import { allowsValue, labelValue } from '../../apis/kubernetes/selectors.ts';
import type { NodeOverlay } from '../../apis/manifests/node-overlay.ts';
import type { NodePool } from '../../apis/manifests/node-pool.ts';
import type { InstanceType, UnpricedOffering } from '../../model/instance-type.ts';

/** The offerings of a type, priced or not, that meet an overlay's requirements. */
export type Reach = (type: InstanceType) => readonly UnpricedOffering[];

export function reachOf(overlay: NodeOverlay, pool: NodePool): Reach {
  const poolLabels: Labels = {
    ...pool.spec.template.metadata?.labels,
    [LABEL.nodePool]: pool.metadata.name,
    [LABEL.nodeClass]: pool.spec.template.spec.nodeClassRef.name,
  };
  const requirements = overlay.spec.requirements.map((each) => ({
    ...each,
    key: LABEL_ALIASES.get(each.key) ?? each.key,
  }));
  // A price list has an overlay for each type, so most are ruled out by the name alone.
  const onName = requirements.filter(({ key }) => key === LABEL.instanceType);
  return (type) => {
    if (!onName.every((requirement) => allowsValue(requirement, type.name))) return [];
    return [...type.offerings, ...(type.unpriced ?? [])].filter((offering) =>
      requirements.every((requirement) => {
        const { key } = requirement;
        const value = labelValue(offering.labels, key) ?? labelValue(type.labels, key) ?? labelValue(poolLabels, key);
        return allowsValue(requirement, value);
      }),
    );
  };
}
