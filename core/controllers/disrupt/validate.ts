/** The last check before a node is given up. Its pods and the PDBs come from the API server, not from a snapshot. */

import { isTrue } from '../../apis/kubernetes/conditions.ts';
import type { Selection } from '../../apis/kubernetes/kinds.ts';
import type { KubeObject } from '../../apis/kubernetes/objects.ts';
import { describeError } from '../../base/errors.ts';
import { blockerOf } from '../../decide/disruption/blockers.ts';
import type { DisruptionView } from '../../decide/disruption/disruption-view.ts';
import { ignoresPodBlockers, podsBlockingDrain } from '../../decide/disruption/move-blockers.ts';
import { PAUSE_NAMESPACE, pauseByLabel } from '../../decide/disruption/pause.ts';
import { methodOf } from '../../decide/disruption-methods/methods.ts';
import type { Cause } from '../../model/claim.ts';
import type { Cluster, DisruptionBudget, Pod, UnreadableObject } from '../../model/cluster/model.ts';
import { isMovable, podId } from '../../model/cluster/pods.ts';
import { reducePod } from '../../model/cluster/reduce-pod.ts';
import { reduceDisruptionBudget } from '../../model/cluster/reduce-policy.ts';
import type { Cancellation, Move, Surge } from '../../model/move.ts';
import type { Context } from '../../ports/context.ts';
import type { Kube } from '../../ports/kube.ts';
import { listObjects } from '../../providers/kube/reads.ts';
import type { Target } from './move-claims.ts';
import { readLiveNodes, readNamed } from './move-claims.ts';
import { findSurges } from './surge.ts';

interface Validation {
  /** The movable pods on the move's nodes. */
  readonly pods: readonly Pod[];
  /** Those of them that cannot go yet, and have been given no place. */
  readonly blocked: readonly Pod[];
  readonly surges: readonly Surge[];
  readonly refusal?: Cancellation;
}

export async function validateMove(
  context: Context,
  move: Move,
  targets: readonly Target[],
  disruptionView: DisruptionView,
): Promise<Validation> {
  const { kube, clock } = context;
  const method = methodOf(move.reason);
  const cluster = await refreshed(kube, disruptionView.cluster, targets);
  const names = new Set(targets.map(({ node }) => node.name));
  const pods = cluster.pods.filter((pod) => names.has(pod.nodeName ?? '') && isMovable(pod));
  const surges = move.surge?.deployments ?? (await findSurges(kube, { ...disruptionView, cluster }, pods));
  const isSurged = (pod: Pod): boolean => surges.some((surge) => surge.pod.uid === pod.uid);
  const budget = (pod: Pod, { minAvailable }: DisruptionBudget): boolean => minAvailable === 1 && isSurged(pod);

  const blockers = targets.map((target) =>
    blockerOf(cluster, target.node, clock.now(), { pods: ignoresPodBlockers(target, method), budget }),
  );
  const blocked = targets
    .flatMap((target) => podsBlockingDrain({ cluster, now: clock.now() }, target, method))
    .filter((pod) => !isSurged(pod));
  const displaced = pods.filter((pod) => !blocked.includes(pod) && !(move.surge && isSurged(pod)));
  const fault =
    blockers.find(Boolean) ??
    (await replacementRefusal(context, move)) ??
    method.validate(move, targets, displaced, { ...disruptionView, cluster });
  const namespace = await kube.get({ kind: 'Namespace', name: PAUSE_NAMESPACE });
  const refusal = fault
    ? { reason: fault.reason, message: fault.message, fault: blameFor(fault, move) }
    : pauseByLabel(namespace?.metadata.labels);
  return { pods, blocked, surges, refusal };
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
