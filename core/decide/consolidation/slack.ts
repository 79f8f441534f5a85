/** Plans with room to spare, for the choices that kube-scheduler will make differently. */

import { addResources, mapAmounts, subtractResources } from '../../apis/kubernetes/resources.ts';
import { memo } from '../../base/memo.ts';
import type { Pod, PodShape } from '../../model/cluster/model.ts';
import type { Plan, PlanInput } from '../../model/plan.ts';
import { planNodes } from '../planning/plan-nodes.ts';
import { totalRequests } from '../scheduling/daemons.ts';

/** Plans as if each pod asked for this share more CPU and memory. The plan holds the pods as they are. */
export function planWithSlack(input: PlanInput, slack: number): Plan {
  if (slack === 0) return planNodes(input);
  const shapes = new Map<string, PodShape>();
  const originals = new Map<Pod, Pod>(
    input.pods.map((pod) => [{ ...pod, shape: memo(shapes, pod.shape.id, () => enlarged(pod.shape, slack)) }, pod]),
  );
  const original = (pod: Pod) => originals.get(pod) ?? pod;
  const { newNodes, placements, unplaced } = planNodes({ ...input, pods: [...originals.keys()] });
  return {
    newNodes: newNodes.map((node) => {
      const pods = node.pods.map(original);
      const daemons = subtractResources(node.requests, totalRequests(node.pods));
      return { ...node, pods, requests: addResources(daemons, totalRequests(pods)) };
    }),
    placements: placements.map((placement) => ({ ...placement, pod: original(placement.pod) })),
    unplaced: unplaced.map((entry) => ({ ...entry, pod: original(entry.pod) })),
  };
}

function enlarged(shape: PodShape, slack: number): PodShape {
  const requests = mapAmounts(shape.requests, (amount, resource) =>
    resource === 'cpu' || resource === 'memory' ? Math.ceil(amount * (1 + slack)) : amount,
  );
  return { ...shape, id: `${shape.id}+${slack}`, requests };
}
