/** The last check before a node is given up. Its pods and the PDBs come from the API server, not from a snapshot. */

import type { Cluster, DisruptionBudget, Pod, UnreadableObject } from '../../cluster/model.ts';
import { isMovable, podId } from '../../cluster/pods.ts';
import { reducePod } from '../../cluster/reduce-pod.ts';
import { reduceDisruptionBudget } from '../../cluster/reduce-policy.ts';
import type { Context } from '../../context.ts';
import { isTrue } from '../../kubernetes/conditions.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { listObjects } from '../../live/reads.ts';
import type { Kube, Selection } from '../../ports/kube.ts';
import { describeError } from '../../ports/runtime.ts';
import type { Cause } from '../../state/claim.ts';
import { blockerOf } from '../blockers.ts';
import { heldByDrain, passesOverPods } from '../holds.ts';
import { PAUSE_NAMESPACE, pauseByLabel } from '../pause.ts';
import type { Survey } from '../survey.ts';
import { fitRefusal } from './fit.ts';
import type { Cancellation, Move, Surge } from './move.ts';
import { readLiveNodes, readNamed, type Target } from './parties.ts';
import { findSurges } from './surge.ts';

export interface Look {
  /** The movable pods on the move's nodes. */
  readonly pods: readonly Pod[];
  /** Those of them that cannot go yet, and have been given no place. */
  readonly held: readonly Pod[];
  readonly surges: readonly Surge[];
  readonly refusal?: Cancellation;
}

export async function lookAgain(
  context: Context,
  move: Move,
  targets: readonly Target[],
  survey: Survey,
): Promise<Look> {
  const { kube, clock } = context;
  const cluster = await refreshed(kube, survey.cluster, targets);
  const names = new Set(targets.map(({ node }) => node.name));
  const pods = cluster.pods.filter((pod) => names.has(pod.nodeName ?? '') && isMovable(pod));
  const surges = move.surge?.deployments ?? (await findSurges(kube, { ...survey, cluster }, pods));
  const hasTwin = (pod: Pod): boolean => surges.some((surge) => surge.pod.uid === pod.uid);
  const budget = (pod: Pod, { minAvailable }: DisruptionBudget): boolean => minAvailable === 1 && hasTwin(pod);

  const blockers = targets.map((target) =>
    blockerOf(cluster, target.node, clock.now(), { pods: passesOverPods(target, move.reason), budget }),
  );
  const held = targets
    .flatMap((target) => heldByDrain({ cluster, now: clock.now() }, target, move.reason))
    .filter((pod) => !hasTwin(pod));
  const homeless = pods.filter((pod) => !held.includes(pod) && !(move.surge && hasTwin(pod)));
  const fault =
    blockers.find(Boolean) ??
    (await replacementRefusal(context, move)) ??
    fitRefusal(move, targets, homeless, { ...survey, cluster });
  const namespace = await kube.get({ kind: 'Namespace', name: PAUSE_NAMESPACE });
  const refusal = fault
    ? { reason: fault.reason, message: fault.message, fault: blameFor(fault, move) }
    : pauseByLabel(namespace?.metadata.labels);
  return { pods, held, surges, refusal };
}

/** If a rollout's first new nodes cannot take the pods that they were sized for, neither may the rest. */
function blameFor({ reason }: Cause, { rollout, replacements }: Move): Cancellation['fault'] {
  return reason === 'PodsHaveNoPlace' && rollout?.canary && replacements.length > 0 ? 'replacement' : 'nodes';
}

/** The snapshot, with the PDBs and these nodes' pods as they are now. */
async function refreshed(kube: Kube, cluster: Cluster, targets: readonly Target[]): Promise<Cluster> {
  const unreadable: UnreadableObject[] = [];
  const readAll = async <T>(selection: Selection, reduce: (raw: KubeObject) => T, nodeName?: string): Promise<T[]> => {
    const objects: T[] = [];
    for await (const raw of listObjects(kube, selection)) {
      try {
        objects.push(reduce(raw));
      } catch (error) {
        const { namespace, name } = raw.metadata;
        unreadable.push({ kind: selection.kind, namespace, name, nodeName, cause: describeError(error) });
      }
    }
    return objects;
  };
  const live: Pod[] = [];
  for (const { node } of targets) {
    live.push(...(await readAll({ kind: 'Pod', fieldSelector: `spec.nodeName=${node.name}` }, reducePod, node.name)));
  }
  const disruptionBudgets =
    live.length > 0 ? await readAll({ kind: 'PodDisruptionBudget' }, reduceDisruptionBudget) : [];
  const ids = new Set(live.map(podId));
  const elsewhere = cluster.pods.filter(
    (pod) => !ids.has(podId(pod)) && !targets.some(({ node }) => node.name === pod.nodeName),
  );
  return { ...cluster, pods: [...elsewhere, ...live], disruptionBudgets, unreadable };
}

async function replacementRefusal(context: Context, { replacements }: Move): Promise<Cause | undefined> {
  const live = await readLiveNodes(context, await readNamed(context.tables, replacements));
  const usable = live.filter(
    ({ node }) => isTrue(node.conditions, 'Ready') && !node.cordoned && node.deletedAt === undefined,
  );
  const lost = replacements.find((name) => !usable.some(({ claim }) => claim.name === name));
  return lost ? { reason: 'ReplacementFailed', message: `Replacement ${lost} can no longer take pods.` } : undefined;
}
