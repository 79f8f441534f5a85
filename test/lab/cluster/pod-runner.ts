/** The kubelets' other half: starts the pods that are bound to a live Node, and ends those that are being deleted. */

import type { KubeObject } from '../../../core/apis/kubernetes/objects.ts';
import type { Kube, WatchEvent } from '../../../core/ports/kube.ts';
import type { Supervisor } from '../supervisor.ts';
import { pause } from '../waiting.ts';
import type { Kubelets } from './kubelet.ts';

/** On a pod: how many seconds it takes to stop, within its grace period. Other pods stop at once. */
const STOP_SECONDS = 'lab.tenon.sh/stop-seconds';

export interface LabPod extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly deletionGracePeriodSeconds?: number };
  readonly spec: { readonly nodeName?: string; readonly containers: readonly { name: string; image: string }[] };
  readonly status: { readonly phase: string };
}

export function runPods(lab: Supervisor, kube: Kube, kubelets: Kubelets): void {
  const begun = new Set<string>();
  const once = (key: string, step: () => Promise<void>) => {
    if (begun.has(key)) return;
    begun.add(key);
    void lab.attempt('pod runner', step);
  };
  followPods(lab, kube, (pod) => {
    const devices = kubelets.live.get(pod.spec.nodeName ?? '');
    if (!devices) return;
    if (pod.metadata.deletionTimestamp) once(`stop ${pod.metadata.uid}`, () => stop(kube, pod, lab.signal));
    else if (pod.status.phase === 'Pending') once(`start ${pod.metadata.uid}`, () => start(kube, pod, devices));
  });
}

/** The API server drops slow watchers, so each round lists afresh and watches from there. */
export function followPods(lab: Supervisor, kube: Kube, onPod: (pod: LabPod) => void): void {
  const selection = { kind: 'Pod' } as const;
  const onEvent = (event: WatchEvent) => {
    if (event.type === 'ADDED' || event.type === 'MODIFIED') onPod(event.object as LabPod);
  };
  lab.repeat('pod watch', 100, async () => {
    let page = await kube.list(selection);
    for (; typeof page !== 'string'; page = await kube.list(selection, page.continueToken)) {
      for (const pod of page.items) onPod(pod as LabPod);
      if (page.continueToken) continue;
      const { resourceVersion } = page;
      return kube.watch(selection, {
        resourceVersion,
        timeoutSeconds: 300,
        signal: lab.signal,
        onOpen: () => {},
        onEvent,
      });
    }
  });
}

async function start(kube: Kube, { metadata, spec }: LabPod, devices: Readonly<Record<string, string>>): Promise<void> {
  const now = new Date().toISOString();
  const types = ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'];
  const status = {
    phase: 'Running',
    startTime: now,
    conditions: types.map((type) => ({ type, status: 'True', lastTransitionTime: now })),
    containerStatuses: spec.containers.map(({ name, image }) => ({
      name,
      image,
      ready: true,
      restartCount: 0,
      state: { running: { startedAt: now } },
    })),
  };
  await kube.patch({ kind: 'Pod', namespace: metadata.namespace, name: metadata.name }, { status }, 'status');
  if (!spec.containers.some(({ image }) => image.includes('device-plugin'))) return;
  await kube.patch(
    { kind: 'Node', name: spec.nodeName ?? '' },
    { status: { capacity: devices, allocatable: devices } },
    'status',
  );
}

async function stop(kube: Kube, { metadata }: LabPod, signal: AbortSignal): Promise<void> {
  const { namespace, name, uid, annotations, deletionGracePeriodSeconds = 0 } = metadata;
  await pause(Math.min(Number(annotations?.[STOP_SECONDS] ?? 0), deletionGracePeriodSeconds) * 1000, signal);
  await kube.delete({ kind: 'Pod', namespace, name }, { uid, gracePeriodSeconds: 0 });
}
