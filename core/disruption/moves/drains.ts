/**
 * Watches over moves that have begun to drain. A PDB can draw a drain out for hours, and the room that its pods were
 * to have may be lost meanwhile, or may not have been launched yet. No pod is evicted until it has a place again.
 */

import type { Pod } from '../../cluster/model.ts';
import { isActive, isMovable, podId } from '../../cluster/pods.ts';
import { canonicalJson } from '../../digest.ts';
import { isImminent } from '../../provisioning/departures.ts';
import type { Plan } from '../../scheduling/model.ts';
import type { Claim, Deletion } from '../../state/claim.ts';
import type { ClaimChange } from '../../state/claims.ts';
import { podsOn } from '../blockers.ts';
import type { Survey } from '../survey.ts';

type Restraint = Pick<Deletion, 'awaitingRoom' | 'paused'>;

export function drainMarks(survey: Survey): ClaimChange[] {
  return survey.facts.claims.flatMap((claim) => {
    const { deletion, move } = claim;
    if (!deletion || !move || deletion.drainedAt !== undefined || deletion.terminatingAt !== undefined) return [];
    const { awaitingRoom, paused } = restraintOf(survey, claim, deletion);
    const isSame = canonicalJson([awaitingRoom, paused]) === canonicalJson([deletion.awaitingRoom, deletion.paused]);
    return isSame ? [] : [{ claim, set: { deletion: { ...deletion, awaitingRoom, paused } } }];
  });
}

/** Whether a drain waits for something that may come without any change in the cluster, such as a launch's failure. */
export function hasWaitingDrain({ facts, view, base, successors }: Survey): boolean {
  const due = new Set(base.pods.map(({ uid }) => uid));
  return facts.claims.some(({ name, move, deletion }) => {
    if (!move || !deletion || !view.nodeOf.has(name)) return false;
    const hasPending = successors.get(move.id)?.some(({ nodeName }) => nodeName === undefined);
    return deletion.paused !== undefined || hasPending || deletion.awaitingRoom?.some((uid) => due.has(uid));
  });
}

function restraintOf(survey: Survey, claim: Claim, deletion: Deletion): Restraint {
  const { cluster, view, base, successors, now } = survey;
  const node = view.nodeOf.get(claim.name);
  if (!node || deletion.forced || node.deletedAt !== undefined || !hasPool(survey, claim)) return {};
  const left = podsOn(cluster, node.name).filter((pod) => pod.owner && isMovable(pod) && isActive(pod));
  if (left.length === 0) return {};

  const plan = survey.plan();
  const placed = podsWithRoom(plan, survey);
  const due = new Set(base.pods);
  const waiting = left.filter((pod) => !due.has(pod) || (deletion.awaitingRoom?.includes(pod.uid) && !placed.has(pod)));
  const awaitingRoom = waiting.length > 0 ? waiting.map(({ uid }) => uid).sort() : undefined;
  if (isImminent(deletion.deadline, now)) return { awaitingRoom };

  const own = new Set([...left, ...(successors.get(claim.move?.id ?? '') ?? [])].filter((pod) => due.has(pod)));
  if (deletion.paused) {
    return { awaitingRoom, paused: [...own].every((pod) => placed.has(pod)) ? undefined : deletion.paused };
  }
  const stranded = plan.unplaced.find(({ pod }) => own.has(pod));
  if (!stranded) return { awaitingRoom };
  const message = `The drain of node ${node.name} is paused, as pod ${podId(stranded.pod)} has no other place. ${stranded.reason}`;
  return { awaitingRoom, paused: { reason: 'DrainPaused', message } };
}

/** The nodes of a deleted pool go whatever becomes of their pods. */
function hasPool({ cluster }: Survey, { nodePool }: Claim): boolean {
  return cluster.nodePools.some(({ metadata }) => metadata.name === nodePool && !metadata.deletionTimestamp);
}

/** On nodes that are up. */
function podsWithRoom({ placements }: Plan, { facts }: Survey): Set<Pod> {
  const up = new Set(facts.claims.flatMap(({ name, openedAt }) => (openedAt === undefined ? [] : name)));
  return new Set(placements.flatMap(({ pod, target, inFlight }) => (!inFlight || up.has(target) ? pod : [])));
}
