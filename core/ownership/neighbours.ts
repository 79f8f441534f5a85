/** The sweep's look at the cluster's other autoscalers. */

import type { Context } from '../context.ts';
import { HOUR_MS } from '../kubernetes/duration.ts';
import { recordEvents } from '../live/events.ts';
import type { Facts } from '../provisioning/facts.ts';
import type { FleetView } from '../provisioning/fleet-view.ts';
import { clusterAutoscalerIn } from './cluster-autoscaler.ts';
import { keepAnOwner } from './resume.ts';

export async function checkNeighbours(context: Context, facts: Facts, { pools }: FleetView): Promise<void> {
  await keepAnOwner(context, facts, pools);
  const found = facts.mode === 'active' && pools.length > 0 && clusterAutoscalerIn(facts.snapshot.cluster);
  if (!found) return;
  const { namespace, name, uid } = found.pod;
  const about = { kind: 'Pod', namespace, name, uid } as const;
  const message = `${found.problem}. Fix: ${found.fix}.`;
  await recordEvents(context, [{ about, type: 'Warning', reason: 'TwoAutoscalers', message, quietMs: HOUR_MS }]);
}
