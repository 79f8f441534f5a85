import type { Taint } from '../../../core/apis/kubernetes/objects.ts';
import { hasTaint, tolerates } from '../../../core/apis/kubernetes/taints.ts';
import { SECOND_MS } from '../../../core/base/time.ts';
import type { Cancel } from '../../clock.ts';
import type { ApiServer } from '../api-server.ts';
import { isActive, type NodeObject, type PodObject } from '../objects.ts';
import { NOT_READY, UNREACHABLE } from '../pod-defaults.ts';
import { workQueue } from './work-queue.ts';

const CORDONED = 'node.kubernetes.io/unschedulable';
const CONDITION_TAINT_KEYS = new Set([NOT_READY, UNREACHABLE, CORDONED]);

/** Taints nodes by their condition, and deletes the pods that do not tolerate a `NoExecute` taint, or no longer. */
export function runNodeTaints(api: ApiServer): void {
  const deletions = new Map<string | undefined, Cancel>();
  const note = workQueue(api, (name) => {
    const stored = api.get('Node', name);
    const node = stored && syncConditionTaints(api, stored);
    const evicting = node?.spec?.taints?.filter(({ effect }) => effect === 'NoExecute') ?? [];
    if (evicting.length === 0 && deletions.size === 0) return;
    for (const pod of api.podsOn(name)) {
      const { uid } = pod.metadata;
      const seconds = Math.min(...evicting.map((taint) => toleratedSeconds(pod, taint)));
      if (seconds === Number.POSITIVE_INFINITY) {
        deletions.get(uid)?.();
        deletions.delete(uid);
      } else if (isActive(pod) && (seconds === 0 || !deletions.has(uid))) {
        deletions.get(uid)?.();
        const cancel = api.clock.after(seconds * SECOND_MS, () => {
          deletions.delete(uid);
          api.delete(pod);
        });
        deletions.set(uid, cancel);
      }
    }
  });
  api.onChange('Node', ({ object }) => note(object.metadata.name));
}

function syncConditionTaints(api: ApiServer, node: NodeObject): NodeObject | undefined {
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready')?.status;
  const key = ready === 'False' ? NOT_READY : UNREACHABLE;
  const wanted: Taint[] = node.spec?.unschedulable ? [{ key: CORDONED, effect: 'NoSchedule' }] : [];
  if (ready !== 'True') wanted.push({ key, effect: 'NoSchedule' }, { key, effect: 'NoExecute' });
  const present = node.spec?.taints ?? [];
  const kept = present.filter((taint) => !CONDITION_TAINT_KEYS.has(taint.key) || hasTaint(wanted, taint));
  const added = wanted.filter((taint) => !hasTaint(present, taint));
  if (kept.length === present.length && added.length === 0) return node;
  return api.merge(node, { spec: { taints: kept.length + added.length > 0 ? [...kept, ...added] : null } });
}

function toleratedSeconds({ spec }: PodObject, taint: Taint): number {
  const toleration = spec.tolerations?.find((each) => tolerates([each], taint));
  return toleration ? (toleration.tolerationSeconds ?? Number.POSITIVE_INFINITY) : 0;
}
