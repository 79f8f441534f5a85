/** Whether the pods that a move is about to evict have places on nodes that are up. */

import type { Cause } from '../../model/claim.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import type { Move } from '../../model/move.ts';
import { splitRefusal } from '../consolidation/disk-split.ts';
import { recheckMove } from '../consolidation/recheck.ts';
import { drainRefusal, withoutNodes } from '../consolidation/simulate.ts';
import { planNodes } from '../planning/plan-nodes.ts';
import type { ManagedNode } from './disruption-view.ts';
import { type DisruptionView, isUp, roomLeft } from './disruption-view.ts';
import { hasController, isFreeToEvict } from './empty.ts';

export function fitRefusal(
  move: Move,
  targets: readonly Pick<ManagedNode, 'claim' | 'node'>[],
  pods: readonly Pod[],
  disruptionView: DisruptionView,
): Cause | undefined {
  const { cluster, view } = disruptionView;
  const arrival = move.reason === 'Empty' && pods.find((pod) => !isFreeToEvict(pod));
  if (arrival) {
    return { reason: 'NotEmpty', message: `Pod ${podId(arrival)} came to the node after it was found empty.` };
  }
  const evicted = move.reason === 'Empty' ? pods.filter(hasController) : pods;
  if (evicted.length === 0) return undefined;
  const names = new Set(targets.map(({ node }) => node.name));

  // The survey has these nodes' pods as the snapshot showed them.
  const ids = new Set(pods.map(podId));
  const others = disruptionView.base.pods.filter((pod) => !names.has(pod.nodeName ?? '') && !ids.has(podId(pod)));
  // Its own replacements are up by now, and count as ordinary nodes.
  const inFlight = disruptionView.base.inFlight.filter(({ claimName }) => !move.replacements.includes(claimName));
  const base = {
    ...disruptionView.base,
    cluster,
    pods: others,
    inFlight,
    leaving: new Set([...disruptionView.base.leaving, ...names]),
  };
  const remove = targets.map(({ claim, node }) => ({
    node,
    nodePool: claim.nodePool,
    charge: {},
    pods: evicted.filter(({ nodeName }) => nodeName === node.name),
  }));
  if (move.reason === 'Underutilized' || move.reason === 'Empty') {
    return recheckMove(
      { ...base, inFlight: inFlight.filter(({ nodeName }) => !isUp(nodeName, view)) },
      { remove, newNodes: [] },
    );
  }

  const input = { ...withoutNodes(roomLeft(base, view), remove), pools: [] };
  const plan = planNodes(input);
  const stranded = plan.unplaced[0]?.pod;
  if (!stranded) return drainRefusal(input, plan) ?? splitRefusal(base, remove, []);
  return { reason: 'PodsHaveNoPlace', message: `Pod ${podId(stranded)} no longer has a place on another node.` };
}
