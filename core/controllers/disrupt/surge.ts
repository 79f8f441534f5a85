/**
 * Moves a single-replica Deployment without an outage: it runs a second pod until the first is evicted. The patch that
 * adds the replica also labels the Deployment, so the way back is known whatever becomes of the handler or the table.
 */

import * as z from 'zod';
import { LABEL } from '../../apis/kubernetes/names.ts';
import type { KubeObject } from '../../apis/kubernetes/objects.ts';
import { describeError } from '../../base/errors.ts';
import { formatDuration, MINUTE_MS } from '../../base/time.ts';
import type { DisruptionView } from '../../decide/disruption/disruption-view.ts';
import { canSurge } from '../../decide/disruption/surge.ts';
import type { Pod } from '../../model/cluster/model.ts';
import { type Cancellation, isOpen, type Move, type Surge } from '../../model/move.ts';
import type { Context } from '../../ports/context.ts';
import type { Kube } from '../../ports/kube.ts';
import { listObjects } from '../../providers/kube/reads.ts';
import { readMove, saveMove } from '../../store/moves.ts';

/** For the second replica to become Ready, and again for the eviction to be allowed. */
const SURGE_TIMEOUT_MS = 5 * MINUTE_MS;

interface Patch {
  readonly metadata: object;
  readonly spec?: object;
}

const deploymentSchema = z.object({
  spec: z.object({
    replicas: z.number().default(1),
    paused: z.boolean().optional(),
    strategy: z
      .object({
        type: z.string().optional(),
        rollingUpdate: z.object({ maxSurge: z.coerce.string().optional() }).optional(),
      })
      .optional(),
  }),
  status: z.object({ readyReplicas: z.number().default(0) }).prefault({}),
});

export async function findSurges(kube: Kube, disruptionView: DisruptionView, pods: readonly Pod[]): Promise<Surge[]> {
  const surges: Surge[] = [];
  for (const pod of pods) {
    const { namespace, name, uid, owner, nodeName } = pod;
    const managed = disruptionView.managedNodes.find(({ node }) => node.name === nodeName);
    if (!managed || !owner || !canSurge(disruptionView, managed, pod)) continue;
    const replicaSet = await kube.get({ kind: 'ReplicaSet', namespace, name: owner.name });
    const deployment = replicaSet?.metadata.ownerReferences?.find(({ kind }) => kind === 'Deployment')?.name;
    const object = deployment && (await kube.get({ kind: 'Deployment', namespace, name: deployment }));
    if (object && mayRunTwo(object)) surges.push({ deployment, pod: { namespace, name, uid } });
  }
  return surges;
}

/** Stores what is about to change, then changes it. Undefined if another handler has taken the move further. */
export async function startSurges(
  context: Context,
  move: Move,
  deployments: readonly Surge[],
): Promise<Move | undefined> {
  const saved = await saveMove(context.tables, move, { surge: { since: context.clock.now(), deployments } });
  if (saved) await awaitSurgePods(context, saved);
  return saved;
}

/** Adds any second replica that has not been asked for yet. */
export async function awaitSurgePods(
  { kube, clock }: Context,
  { id, surge }: Move,
): Promise<'ready' | 'starting' | Cancellation> {
  let state: 'ready' | 'starting' = 'ready';
  for (const { deployment, pod } of surge?.deployments ?? []) {
    const giveUp = (what: string) =>
      ({
        reason: 'SurgeFailed',
        message: `Deployment ${pod.namespace}/${deployment} ${what}.`,
        fault: 'nodes',
      }) as const;
    const ref = { kind: 'Deployment', namespace: pod.namespace, name: deployment } as const;
    const object = await kube.get(ref);
    if (!object) continue;
    const { spec, status } = deploymentSchema.parse(object);
    const isSurged = object.metadata.labels?.[LABEL.surge] === id;
    if (isSurged ? spec.replicas !== 2 : !mayRunTwo(object)) return giveUp('was changed by someone else');
    if (isSurged && status.readyReplicas >= 2) continue;
    if (clock.now() - (surge?.since ?? 0) > SURGE_TIMEOUT_MS) {
      return giveUp(`had no second Ready pod within ${formatDuration(SURGE_TIMEOUT_MS)}`);
    }
    if (!isSurged) await kube.patch(ref, surgePatch(object, id, 2));
    state = 'starting';
  }
  return state;
}

/** Takes back each second replica that no move needs any more. Gives false if some have to wait. */
export async function releaseSurges(context: Context): Promise<boolean> {
  let isDone = true;
  for await (const object of listObjects(context.kube, { kind: 'Deployment', labelSelector: LABEL.surge })) {
    try {
      if (!(await releaseSurge(context, object))) isDone = false;
    } catch (error) {
      const { namespace, name } = object.metadata;
      context.log.error('failed ending a surge', { Deployment: `${namespace}/${name}`, error: describeError(error) });
      isDone = false;
    }
  }
  return isDone;
}

async function releaseSurge({ kube, tables, clock }: Context, object: KubeObject): Promise<boolean> {
  const { namespace, name, labels } = object.metadata;
  const move = await readMove(tables, labels?.[LABEL.surge] ?? '');
  if (move && isOpen(move) && !move.cancelled) return true;
  const surge = move?.surge?.deployments.find(
    ({ deployment, pod }) => deployment === name && pod.namespace === namespace,
  );
  // The old pod goes first, or the ReplicaSet would give up the new one.
  const isEvictionDue = surge && move?.committedAt !== undefined && clock.now() - move.committedAt < SURGE_TIMEOUT_MS;
  if (isEvictionDue && (await kube.evict(surge.pod)).kind === 'blocked') return false;
  return (await kube.patch({ kind: 'Deployment', namespace, name }, surgeUndoing(object))) !== 'conflict';
}

/** The patch that ends a Deployment's surge. Any number of replicas but 2 is someone else's wish, and stands. */
export function surgeUndoing(object: KubeObject): Patch {
  const { replicas } = deploymentSchema.parse(object).spec;
  return surgePatch(object, null, replicas === 2 ? 1 : undefined);
}

/** One whose own rollouts never run two pods at once may depend on that. */
function mayRunTwo(object: KubeObject): boolean {
  const { replicas, paused, strategy } = deploymentSchema.parse(object).spec;
  const surges = strategy?.type !== 'Recreate' && !/^0%?$/.test(strategy?.rollingUpdate?.maxSurge ?? '');
  return replicas === 1 && !paused && surges && object.metadata.labels?.[LABEL.surge] === undefined;
}

function surgePatch({ metadata: { resourceVersion } }: KubeObject, moveId: string | null, replicas?: number): Patch {
  return { metadata: { resourceVersion, labels: { [LABEL.surge]: moveId } }, ...(replicas && { spec: { replicas } }) };
}
