/** Reports the replacements and drains that cannot go on until an operator changes something. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import { MINUTE_MS } from '../../base/time.ts';
import type { DisruptionView } from '../../decide/disruption/disruption-view.ts';
import { asDue } from '../../decide/disruption-methods/methods.ts';
import { IDLE_MS } from '../../model/facts.ts';
import type { TroubleReport } from '../../model/trouble.ts';
import type { Context } from '../../ports/context.ts';
import type { StoredBlocker } from '../../store/blockers.ts';
import { clearTrouble, readTroubles, reportTrouble } from '../../store/troubles.ts';

const DRIFT_BLOCKED = 'DriftBlocked';
const DRAIN_PAUSED = 'DrainPaused';
/** Room that is missing for less than this may be on a node that is still starting. */
const REPORT_AFTER_MS = 5 * MINUTE_MS;
/** Several idle passes, each of which reports it again. */
const LASTS_MS = 6 * IDLE_MS;

const MAKE_ROOM = `let a NodePool launch a node that the pod can use, or loosen the pod's constraints`;
/** By a blocker's reason. Budgets, PDBs and annotations are left out, as they block a node on purpose. */
const FIXES: ReadonlyMap<string, string> = new Map([
  ['PodsHaveNoPlace', MAKE_ROOM],
  ['NoReplacement', "change the pool's requirements or limits so that it can launch a node"],
  ['NodeLimit', 'raise limits.nodes above replicas'],
  ['RolloutStopped', 'correct or undo the last change to the NodePool, its EC2NodeClass or the image'],
]);

/** The stored blockers say how long each has applied. */
export async function reportTroubles(
  context: Context,
  disruptionView: DisruptionView,
  storedBlockers: readonly StoredBlocker[],
): Promise<void> {
  const idOf = ({ nodePool, reason }: TroubleReport): string => `${nodePool} ${reason}`;
  const found = new Map(
    [...blockedDrifts(disruptionView, storedBlockers), ...pausedDrains(disruptionView)].map((it) => [idOf(it), it]),
  );
  for (const trouble of found.values()) await reportTrouble(context, trouble, LASTS_MS);
  for (const stored of await readTroubles(context, disruptionView.now)) {
    const isOver = [DRIFT_BLOCKED, DRAIN_PAUSED].includes(stored.reason) && !found.has(idOf(stored));
    if (isOver) await clearTrouble(context, stored);
  }
}

function blockedDrifts(
  { managedNodes, now }: DisruptionView,
  storedBlockers: readonly StoredBlocker[],
): TroubleReport[] {
  const lasting = new Map(
    storedBlockers.filter(({ since }) => now - since >= REPORT_AFTER_MS).map((it) => [it.nodeName, it]),
  );
  return managedNodes.flatMap((managed) => {
    const { node, claim } = managed;
    const blocker = lasting.get(node.name);
    const fix = blocker && !blocker.searched && asDue(managed, now) && FIXES.get(blocker.reason);
    if (!blocker || !fix) return [];
    const message = `Node ${node.name} in ${node.labels[LABEL.zone]} cannot be replaced. ${blocker.message}`;
    return [{ reason: DRIFT_BLOCKED, nodePool: claim.nodePool, message, fix }];
  });
}

function pausedDrains({ facts }: DisruptionView): TroubleReport[] {
  return facts.claims.flatMap(({ nodePool, deletion }) =>
    deletion?.paused ? [{ reason: DRAIN_PAUSED, nodePool, message: deletion.paused.message, fix: MAKE_ROOM }] : [],
  );
}
