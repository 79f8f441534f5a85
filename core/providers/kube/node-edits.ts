/** Changes to Nodes. Others write to them too, so each patch is made from the Node as it is, on that condition. */

import { ANNOTATION, FINALIZER, TAINT } from '../../apis/kubernetes/names.ts';
import type { Labels, Taint } from '../../apis/kubernetes/objects.ts';
import { hasTaint, isSameTaint } from '../../apis/kubernetes/taints.ts';
import type { LiveNode } from '../../model/cluster/model.ts';
import type { Kube } from '../../ports/kube.ts';
import { liveNode, readNode } from './reads.ts';

/** A starting node's status changes often. Past this the message fails, and comes back. */
const MAX_PATCH_TRIES = 8;

export interface NodeEdit {
  readonly labels?: Labels;
  readonly removeLabels?: readonly string[];
  readonly annotations?: Labels;
  readonly addTaints?: readonly Taint[];
  readonly removeTaints?: readonly Taint[];
  /** Cordons the Node for this claim. Adding or removing the steering taint later ends that cordon. */
  readonly cordonFor?: string;
  /** Whether the Node is to have tenon's finalizer. */
  readonly finalizer?: boolean;
}

/** Gives the Node as it then is, or undefined if it is gone. Sends nothing if it is already as wanted. */
export async function editNode(
  kube: Kube,
  start: LiveNode,
  edit: NodeEdit | ((node: LiveNode) => NodeEdit),
): Promise<LiveNode | undefined> {
  let node: LiveNode | undefined = start;
  for (let tries = 0; node && tries < MAX_PATCH_TRIES; tries++) {
    const patch = patchFor(node, typeof edit === 'function' ? edit(node) : edit);
    if (!patch) return node;
    const result = await kube.patch({ kind: 'Node', name: node.name }, patch);
    if (result === 'missing') return undefined;
    if (result !== 'conflict') return liveNode(result);
    node = await readNode(kube, start.name, start.instanceId ?? '');
  }
  if (node) throw new Error(`Node ${node.name} changed under ${MAX_PATCH_TRIES} patches in a row`);
  return undefined;
}

function patchFor({ raw, finalizers, deletedAt }: LiveNode, edit: NodeEdit): object | undefined {
  const { metadata } = raw;
  const { addTaints = [], removeLabels = [], cordonFor } = edit;
  const isCordoned = metadata.annotations?.[ANNOTATION.cordoned] !== undefined;
  const uncordons = isCordoned && hasTaint([...addTaints, ...(edit.removeTaints ?? [])], TAINT.steering);
  const removeTaints = [...(edit.removeTaints ?? []), ...(uncordons ? [TAINT.cordoned] : [])];
  const cordon = uncordons ? null : cordonFor;
  // Raw, so that fields which tenon does not read go back as they came.
  const { taints = [] } = (raw.spec ?? {}) as { taints?: readonly Taint[] };
  const kept = taints.filter((taint) => !removeTaints.some((unwanted) => isSameTaint(taint, unwanted)));
  const added = addTaints.filter((taint) => !hasTaint(kept, taint));
  const changedTaints = kept.length < taints.length || added.length > 0;
  const removed = removeLabels.filter((key) => metadata.labels?.[key] !== undefined).map((key) => [key, null]);
  const labels = [...differing(edit.labels, metadata.labels), ...removed];
  const annotations = [
    ...differing(edit.annotations, metadata.annotations),
    ...(cordon === undefined ? [] : [[ANNOTATION.cordoned, cordon]]),
  ];
  // The API server refuses a new finalizer on an object that is being deleted.
  const held = finalizers.includes(FINALIZER.termination);
  const changedFinalizer = edit.finalizer ? !held && deletedAt === undefined : held && edit.finalizer === false;
  if (!changedTaints && !changedFinalizer && labels.length + annotations.length === 0) return undefined;
  const others = finalizers.filter((name) => name !== FINALIZER.termination);
  const spec = {
    ...(changedTaints && { taints: [...kept, ...added] }),
    ...(cordon !== undefined && { unschedulable: uncordons ? null : true }),
  };
  return {
    metadata: {
      resourceVersion: metadata.resourceVersion,
      ...(labels.length > 0 && { labels: Object.fromEntries(labels) }),
      ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
      ...(changedFinalizer && { finalizers: held ? others : [...others, FINALIZER.termination] }),
    },
    ...(Object.keys(spec).length > 0 && { spec }),
  };
}

export function differing(wanted: Labels = {}, actual: Labels = {}): [string, string][] {
  return Object.entries(wanted).filter(([key, value]) => actual[key] !== value);
}
