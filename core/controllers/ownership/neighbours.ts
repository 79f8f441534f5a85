/** The sweep's look at the cluster's other autoscalers. */

import { HOUR_MS } from '../../base/time.ts';
import type { ClusterView } from '../../decide/provisioning/cluster-view.ts';
import type { Facts } from '../../model/facts.ts';
import type { Context } from '../../ports/context.ts';
import { recordEvents } from '../../providers/kube/events.ts';
import { clusterAutoscalerIn } from './cluster-autoscaler.ts';
import { keepAnOwner } from './resume.ts';

export async function checkNeighbours(context: Context, facts: Facts, { pools }: ClusterView): Promise<void> {
  await keepAnOwner(context, facts, pools);
  const found = facts.mode === 'active' && pools.length > 0 && clusterAutoscalerIn(facts.snapshot.cluster);
  if (!found) return;
  const { namespace, name, uid } = found.pod;
  const about = { kind: 'Pod', namespace, name, uid } as const;
  const message = `${found.problem}. Fix: ${found.fix}.`;
  await recordEvents(context, [{ about, type: 'Warning', reason: 'TwoAutoscalers', message, quietMs: HOUR_MS }]);
}
