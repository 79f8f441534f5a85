/** Which pods the workloads in a set of files still have to create. */

import { TEMPLATE_HASH_LABEL } from '../../core/apis/kubernetes/controller-labels.ts';
import type { KubeObject, ObjectMeta, OwnerReference } from '../../core/apis/kubernetes/objects.ts';
import { groupBy } from '../../core/base/collections.ts';
import { countOf } from '../../core/base/count.ts';
import type { Diagnostic, Place } from '../errors.ts';
import type { Path } from './document.ts';
import { type Checked, ofKind } from './kinds.ts';
import { MAX_NAMES, MAX_PODS } from './limits.ts';

export type Workload = Checked<'Deployment' | 'ReplicaSet' | 'StatefulSet' | 'Job'>;
type Replicated = { readonly workload: Workload; readonly replicas: number };

export function isStatefulSet(workload: Workload): workload is Checked<'StatefulSet'> {
  return workload.kind === 'StatefulSet';
}

function keyOf(kind: string, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace}/${name}`;
}

function ownKey({ kind, metadata }: KubeObject): string {
  return keyOf(kind, metadata.namespace, metadata.name);
}

function controllerOf({ ownerReferences = [] }: ObjectMeta): OwnerReference | undefined {
  return ownerReferences.find(({ controller }) => controller) ?? ownerReferences[0];
}

/** Gives a function from a pod or ReplicaSet to the key of the topmost of its owners that is in the input. */
function ownerFinder(objects: readonly KubeObject[]): (object: KubeObject) => string | undefined {
  const deployments = new Set(ofKind(objects, 'Deployment').map(ownKey));
  const replicaSets = new Map(ofKind(objects, 'ReplicaSet').map((set) => [ownKey(set), set]));
  return ({ metadata }) => {
    const owner = controllerOf(metadata);
    if (!owner) return undefined;
    const key = keyOf(owner.kind, metadata.namespace, owner.name);
    if (owner.kind !== 'ReplicaSet') return key;
    // Without the ReplicaSet itself, its name still tells: the Deployment's, and the hash of the template.
    const set = replicaSets.get(key);
    const hash = metadata.labels?.[TEMPLATE_HASH_LABEL];
    const guessed = hash && owner.name.endsWith(`-${hash}`) ? owner.name.slice(0, -hash.length - 1) : owner.name;
    const parent = keyOf('Deployment', metadata.namespace, (set ? controllerOf(set.metadata)?.name : guessed) ?? '');
    return deployments.has(parent) ? parent : key;
  };
}

function jobPods({ spec: { parallelism = 1, completions, suspend }, status = {} }: Checked<'Job'>): number {
  const { succeeded = 0, conditions = [] } = status;
  const ended = conditions.some(({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'));
  if (suspend || ended) return 0;
  // Without `completions`, the first success ends the job.
  if (completions === undefined) return succeeded > 0 ? 0 : parallelism;
  return Math.max(0, Math.min(parallelism, completions - succeeded));
}

/** A ReplicaSet whose Deployment is in the input too is left to that Deployment. */
function workloadsIn(objects: readonly KubeObject[]): Replicated[] {
  const deployments = ofKind(objects, 'Deployment');
  const deploymentKeys = new Set<string | undefined>(deployments.map(ownKey));
  const ownerOf = ownerFinder(objects);
  const replicaSets = ofKind(objects, 'ReplicaSet').filter((set) => !deploymentKeys.has(ownerOf(set)));
  return [
    ...[...deployments, ...replicaSets, ...ofKind(objects, 'StatefulSet')].map((workload) => ({
      workload,
      replicas: workload.spec.replicas ?? 1,
    })),
    ...ofKind(objects, 'Job').map((workload) => ({ workload, replicas: jobPods(workload) })),
  ].filter(({ workload }) => !workload.metadata.deletionTimestamp);
}

export function checkPodCount(
  objects: readonly KubeObject[],
  locate: (object: KubeObject, path: Path) => Place,
): Diagnostic[] {
  const workloads = workloadsIn(objects).sort((a, b) => b.replicas - a.replicas);
  const total = workloads.reduce((sum, { replicas }) => sum + replicas, 0);
  const largest = workloads[0]?.workload;
  if (!largest || total <= MAX_PODS) return [];
  const field = largest.kind === 'Job' ? 'parallelism' : 'replicas';
  return [
    {
      severity: 'error',
      summary: `the workloads ask for ${countOf(total, 'pod')}, and the limit is ${countOf(MAX_PODS, 'pod')}`,
      locate: () => locate(largest, ['spec', field]),
      field: `spec.${field}`,
      fix: `lower it in ${largest.kind} "${largest.metadata.name}", which asks for the most.`,
    },
  ];
}

/** Names the pods and workloads that wait for something other than a node, and so are in no estimate. */
export function heldBack(
  objects: readonly KubeObject[],
  locate: (object: KubeObject, path: Path) => Place,
): Diagnostic[] {
  const templated = workloadsIn(objects).filter(
    ({ workload, replicas }) => replicas > 0 && workload.spec.template.spec.schedulingGates?.length,
  );
  const gated = ofKind(objects, 'Pod').filter(({ spec }) => !spec.nodeName && spec.schedulingGates?.length);
  const groups: [held: readonly KubeObject[], cause: string, field: string][] = [
    [[...templated.map(({ workload }) => workload), ...gated], 'a scheduling gate holds', 'schedulingGates'],
    [ofKind(objects, 'Job').filter(({ spec }) => spec.suspend), 'spec.suspend holds', 'spec.suspend'],
  ];
  return groups.flatMap(([held, cause, field]) => {
    const [first] = held;
    if (!first) return [];
    const names = held.slice(0, MAX_NAMES).map(({ kind, metadata }) => `${kind} "${metadata.name}"`);
    const rest = held.length > MAX_NAMES ? ` and ${held.length - MAX_NAMES} more` : '';
    const summary = `left out the pods that ${cause}: ${names.join(', ')}${rest}`;
    return {
      severity: 'warning',
      summary,
      locate: () => locate(first, ['spec']),
      fix: `to count them, remove ${field}.`,
    };
  });
}

export function isFinished({ status }: Checked<'Pod'>): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** The names of the pods that each workload lacks: `NAME-0` and so on, leaving out names that are taken. */
export function missingPods(
  objects: readonly KubeObject[],
): { workload: Workload; names: string[]; siblings: Checked<'Pod'>[] }[] {
  const pods = ofKind(objects, 'Pod');
  const taken = new Set(pods.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`));
  const live = groupBy(
    pods.filter((pod) => !isFinished(pod) && !pod.metadata.deletionTimestamp),
    ownerFinder(objects),
  );
  const nameMissing = ({ workload, replicas }: Replicated): string[] => {
    const { namespace, name: prefix } = workload.metadata;
    const wanted = replicas - (live.get(ownKey(workload))?.length ?? 0);
    const start = isStatefulSet(workload) ? (workload.spec.ordinals?.start ?? 0) : 0;
    const end = isStatefulSet(workload) ? start + replicas : Number.POSITIVE_INFINITY;
    const names: string[] = [];
    for (let index = start; names.length < wanted && index < end; index++) {
      const name = `${prefix}-${index}`;
      if (!taken.has(`${namespace}/${name}`)) names.push(name);
      taken.add(`${namespace}/${name}`);
    }
    return names;
  };
  // A StatefulSet's names are fixed, so they are settled before another workload of the same name can take them.
  return workloadsIn(objects)
    .sort((a, b) => Number(isStatefulSet(b.workload)) - Number(isStatefulSet(a.workload)))
    .map((each) => ({
      workload: each.workload,
      names: nameMissing(each),
      siblings: live.get(ownKey(each.workload)) ?? [],
    }))
    .filter(({ names }) => names.length > 0);
}
