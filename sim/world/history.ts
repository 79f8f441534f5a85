import { TAG } from '../../core/apis/kubernetes/names.ts';
import type { Machine, Machines } from '../cloud/machines.ts';
import type { FakeKube } from '../cluster/kube.ts';
import { instanceIdOf } from '../cluster/kubelets.ts';
import { isActive, isDaemonPod, isReady, keyOf, type PodObject } from '../cluster/objects.ts';
import type { LogLine, MetricLine } from '../lambda/environment.ts';

export interface MachineEvent extends Machine {
  readonly at: number;
  readonly nodePool: string | undefined;
  readonly claimName: string | undefined;
}

interface Eviction {
  readonly at: number;
  /** `namespace/name`. */
  readonly pod: string;
  readonly nodeName: string | undefined;
  /** `deleted` went round the Eviction API. */
  readonly how: 'evicted' | 'deleted';
  readonly object: PodObject;
}

export interface PodCounts {
  readonly running: number;
  readonly pending: number;
}

/** What happened, as the world saw it and whatever tenon's own records say. */
export class History {
  readonly launches: MachineEvent[] = [];
  /** `endedBy` tells tenon's from EC2's. */
  readonly terminations: MachineEvent[] = [];
  readonly evictions: Eviction[] = [];
  readonly nodesReady: { readonly at: number; readonly nodeName: string; readonly instanceId: string | undefined }[] =
    [];
  /** An entry for each moment at which the counts changed. DaemonSet pods are left out. */
  readonly podCounts: (PodCounts & { readonly at: number })[] = [];
  readonly logs: LogLine[] = [];
  readonly metrics: MetricLine[] = [];
  /** When a pod, a node or an instance last changed. */
  lastChangeAt: number;

  constructor(kube: FakeKube, machines: Machines) {
    const { api } = kube;
    const { clock } = api;
    this.lastChangeAt = clock.now();
    machines.onChange((machine, before) => {
      this.lastChangeAt = clock.now();
      const { [TAG.nodePool]: nodePool, [TAG.nodeClaim]: claimName } = machine.tags;
      const event = { ...machine, at: clock.now(), nodePool, claimName };
      if (!before && machine.state === 'pending') this.launches.push(event);
      if (machine.state === 'shutting-down') this.terminations.push(event);
    });
    kube.onPodRemoved = (object, how) => {
      this.evictions.push({
        at: clock.now(),
        pod: keyOf(object.metadata),
        nodeName: object.spec.nodeName,
        how,
        object,
      });
    };
    api.onChange('Node', ({ before, after }) => {
      this.lastChangeAt = clock.now();
      if (!before || !after || isReady(before) || !isReady(after)) return;
      this.nodesReady.push({ at: clock.now(), nodeName: after.metadata.name, instanceId: instanceIdOf(after) });
    });
    api.onChange('Pod', ({ before, after }) => {
      this.lastChangeAt = clock.now();
      this.#countPods(stateOf(before), stateOf(after), clock.now());
    });
  }

  get pods(): PodCounts {
    const { running = 0, pending = 0 } = this.podCounts.at(-1) ?? {};
    return { running, pending };
  }

  #countPods(from: keyof PodCounts | undefined, to: keyof PodCounts | undefined, at: number): void {
    if (from === to) return;
    const counts = { ...this.pods, at };
    if (from) counts[from]--;
    if (to) counts[to]++;
    if (this.podCounts.at(-1)?.at === at) this.podCounts.pop();
    this.podCounts.push(counts);
  }
}

function stateOf(pod: PodObject | undefined): keyof PodCounts | undefined {
  if (!pod || !isActive(pod) || isDaemonPod(pod)) return undefined;
  return pod.status?.phase === 'Running' ? 'running' : 'pending';
}
