import type { Toleration } from '../../../core/apis/kubernetes/objects.ts';
import type { ApiServer } from '../api-server.ts';
import { controllerOf, isActive, type NodeObject, type PodObject, type PodSpec, type Workload } from '../objects.ts';
import { NOT_READY, UNREACHABLE } from '../pod-defaults.ts';
import { matchesNodeAffinity, pinnedNodeOf, untoleratedTaints } from '../scheduler/node-matching.ts';
import type { PodMaker } from './new-pods.ts';
import { workQueue } from './work-queue.ts';

const ADDED_TOLERATIONS: readonly Toleration[] = [
  { key: NOT_READY, operator: 'Exists', effect: 'NoExecute' },
  { key: UNREACHABLE, operator: 'Exists', effect: 'NoExecute' },
  ...['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'].map(
    (name): Toleration => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists', effect: 'NoSchedule' }),
  ),
];

/** Works node by node, so that one node's change costs the same in any size of cluster. */
export function runDaemonSets(api: ApiServer, podMaker: PodMaker): void {
  const pods = new Map<string, PodObject>();
  const slotOf = (daemonSetUid: string | undefined, nodeName: string): string => `${daemonSetUid}/${nodeName}`;

  const note = workQueue(api, (nodeName) => {
    const node = api.get('Node', nodeName);
    for (const daemonSet of api.all('DaemonSet')) {
      const pod = pods.get(slotOf(daemonSet.metadata.uid, nodeName));
      const spec = podSpecOf(daemonSet);
      const belongs = node !== undefined && matchesNodeAffinity(spec, node);
      if (pod && !belongs && isActive(pod)) api.delete(pod);
      if (!pod && belongs && untoleratedTaints(spec, node).length === 0) {
        podMaker.create(daemonSet, { ...daemonSet.spec?.template, spec: pinTo(node, spec) });
      }
    }
  });

  api.onChange('Node', ({ object }) => note(object.metadata.name));
  api.onChange('DaemonSet', () => {
    for (const node of api.all('Node')) note(node.metadata.name);
  });
  api.onChange('Pod', ({ after, object }) => {
    const owner = controllerOf(object);
    const nodeName = owner?.kind === 'DaemonSet' && (object.spec.nodeName ?? pinnedNodeOf(object.spec));
    if (!nodeName) return;
    if (after) {
      pods.set(slotOf(owner.uid, nodeName), after);
    } else {
      pods.delete(slotOf(owner.uid, nodeName));
      note(nodeName);
    }
  });
}

function podSpecOf(daemonSet: Workload): PodSpec {
  const spec = daemonSet.spec?.template?.spec;
  return { ...spec, tolerations: [...(spec?.tolerations ?? []), ...ADDED_TOLERATIONS] };
}

/** The controller leaves the binding to the scheduler, so a daemon's pod can find its node full. */
function pinTo({ metadata }: NodeObject, spec: PodSpec): PodSpec {
  const term = { matchFields: [{ key: 'metadata.name', operator: 'In', values: [metadata.name] }] } as const;
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } };
  return { ...spec, affinity: { ...spec.affinity, nodeAffinity } };
}
