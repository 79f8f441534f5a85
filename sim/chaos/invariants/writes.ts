/** tenon writes only to its own Nodes, and changes only its own part of them and of its NodeClaims. */

import { ANNOTATION, LABEL, TAINT } from '../../../core/apis/kubernetes/names.ts';
import type { KubeObject, Labels, Taint } from '../../../core/apis/kubernetes/objects.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import type { NodeObject } from '../../cluster/objects.ts';
import { fieldOf } from '../../cluster/patches.ts';
import { isOurs } from '../stage.ts';
import type { Evidence } from './evidence.ts';

const OWN_KEY = /^(karpenter\.sh|karpenter\.k8s\.aws|tenon\.sh)\//;

export function watchWrites(evidence: Evidence): void {
  evidence.world.kube.onWrite = (stored, edited) => {
    if (stored.kind === 'Node') checkNodeWrite(evidence, stored as NodeObject, edited);
    if (stored.kind === 'NodeClaim' && edited) reportUndone(evidence, stored, marksOnlyOn(stored, edited));
  };
}

function checkNodeWrite(evidence: Evidence, node: NodeObject, edited: KubeObject | undefined): void {
  const { world, report } = evidence;
  if (!isOurs(world, world.machines.get(instanceIdOf(node) ?? ''))) {
    return void report('not-ours', `Node ${node.metadata.name} was ${edited ? 'changed' : 'deleted'}`);
  }
  if (!edited) return;
  // Registration brings the pool's labels and taints. Anything of another's that comes later had been taken off.
  const revived = node.metadata.labels?.[LABEL.registered] ? marksOnlyOn(edited, node) : [];
  reportUndone(evidence, node, [...marksOnlyOn(node, edited), ...revived]);
}

function reportUndone({ report }: Evidence, { kind, metadata }: KubeObject, marks: readonly string[]): void {
  for (const mark of marks) report('lost-write', `a patch to ${kind} ${metadata.name} undid another's ${mark}`);
}

function marksOnlyOn(one: KubeObject, other: KubeObject): string[] {
  const shared = new Set(othersMarks(other));
  return othersMarks(one).filter((mark) => !shared.has(mark));
}

function othersMarks({ metadata, spec }: KubeObject): string[] {
  const taintKeys = ((fieldOf(spec, 'taints') ?? []) as readonly Taint[]).map(({ key }) => key);
  // Kubernetes puts a taint on a cordoned node, and that follows the cordon's owner.
  const ownCordon: string[] = metadata.annotations?.[ANNOTATION.cordoned] ? [TAINT.cordoned.key] : [];
  const isOthers = (key: string): boolean =>
    !OWN_KEY.test(key) && ![LABEL.excludeFromLoadBalancers, ...ownCordon].includes(key);
  const marks = (kind: string, keys: readonly string[]) => keys.filter(isOthers).map((key) => `${kind} ${key}`);
  return [
    ...marks('label', keysOf(metadata.labels)),
    ...marks('annotation', keysOf(metadata.annotations)),
    ...marks('finalizer', metadata.finalizers ?? []),
    ...marks('taint', taintKeys),
  ];
}

/** A merge patch leaves the key of what it removes, with no value. */
function keysOf(fields: Labels = {}): string[] {
  return Object.keys(fields).filter((key) => fields[key] !== undefined);
}
