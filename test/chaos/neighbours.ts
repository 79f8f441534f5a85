/** Things in the same account and cluster that look like tenon's and are not. */

import { TAG } from '../../core/apis/kubernetes/names.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { TEMPLATE_PREFIX } from '../../core/decide/launch/template-data.ts';
import type { World } from '../../sim/world.ts';

/** Gives a function that reports any that has been changed. Their termination is judged as it happens. */
export function addNeighbours({ machines, fleet, api, clock, settings, referee }: World): () => void {
  const longAgo = clock.now() - DAY_MS;
  const own = { [TAG.clusterName]: settings.clusterName, [TAG.deployment]: settings.deploymentId };
  const others = { ...own, [TAG.deployment]: 'another', [TAG.nodePool]: 'open', [TAG.nodeClaim]: 'open-other' };
  const machine = {
    instanceType: 'm5.large',
    zone: 'us-east-1a',
    imageId: 'ami-other',
    securityGroupIds: [],
    price: 0,
  };
  const added = [true, false].map((spot) =>
    machines.add({ ...machine, spot, tags: others, state: 'running', launchedAt: longAgo }),
  );
  api.apply({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'neighbour' },
    spec: { providerID: `aws:///us-east-1a/${added[1]?.id}`, unschedulable: true },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
  // One of tenon's own too, old enough for a run to see it cleaned up.
  for (const [name, tags] of [
    [`${TEMPLATE_PREFIX}other`, others],
    [`${TEMPLATE_PREFIX}old`, own],
  ] as const) {
    fleet.templates.set(name, { name, tags, data: {}, createdAt: longAgo });
  }
  return () => {
    if (!fleet.templates.has(`${TEMPLATE_PREFIX}other`)) referee.report('not-ours', 'a launch template was deleted');
    for (const { id, tags } of added)
      if (machines.get(id)?.tags !== tags) referee.report('not-ours', `${id} was tagged`);
  };
}
