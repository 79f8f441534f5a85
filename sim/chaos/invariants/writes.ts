/** tenon writes only to its own Nodes, and changes only its own part of them. */

import { FINALIZER, LABEL } from '../../../core/kubernetes/names.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import type { NodeObject } from '../../cluster/objects.ts';
import { isOurs } from '../stage.ts';
import type { Court } from './court.ts';

const OWN_KEY = /^(karpenter\.sh|karpenter\.k8s\.aws|tenon\.sh)\//;

export function watchWrites({ world, report }: Court): void {
  world.kube.onWrite = (stored, edited) => {
    if (stored.kind !== 'Node') return;
    const node = stored as NodeObject;
    const { name } = node.metadata;
    if (!isOurs(world, world.machines.get(instanceIdOf(node) ?? ''))) {
      return void report('not-ours', `Node ${name} was ${edited ? 'changed' : 'deleted'}`);
    }
    if (!edited) return;
    const [before, after] = [othersMarks(node), othersMarks(edited as NodeObject)];
    const lost = before.filter((mark) => !after.includes(mark));
    // Registration brings the pool's labels and taints. Anything of another's that comes later had been taken off.
    const revived = node.metadata.labels?.[LABEL.registered] ? after.filter((mark) => !before.includes(mark)) : [];
    for (const mark of [...lost, ...revived]) report('lost-write', `a patch to ${name} undid another's ${mark}`);
  };
}

function othersMarks({ metadata, spec }: NodeObject): string[] {
  const isOthers = (key: string): boolean => !OWN_KEY.test(key) && key !== LABEL.excludeFromLoadBalancers;
  const marks = (kind: string, keys: readonly string[]) => keys.filter(isOthers).map((key) => `${kind} ${key}`);
  return [
    ...marks('label', Object.keys(metadata.labels ?? {})),
    ...marks('annotation', Object.keys(metadata.annotations ?? {})),
    ...marks('finalizer', metadata.finalizers?.filter((name) => name !== FINALIZER.termination) ?? []),
    ...marks('taint', spec?.taints?.map(({ key }) => key) ?? []),
  ];
}
