import { VirtualClock } from '../../../sim/clock.ts';
import { ApiServer } from '../../../sim/cluster/api-server.ts';
import { startControlPlane } from '../../../sim/cluster/control-plane.ts';
import { FakeKube } from '../../../sim/cluster/kube.ts';
import { isActive } from '../../../sim/cluster/objects.ts';

export const ZONE = 'topology.kubernetes.io/zone';
export const HOST = 'kubernetes.io/hostname';

export function readyNode(name, { cpu = '4', zone = 'a', labels = {}, taints = undefined } = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { [HOST]: name, [ZONE]: zone, ...labels } },
    spec: { taints },
    status: { allocatable: { cpu, memory: '16Gi', pods: '110' }, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** Kubernetes alone, with no autoscaler. */
export function bareCluster(...objects) {
  const clock = new VirtualClock();
  const api = new ApiServer(clock);
  const controlPlane = startControlPlane(api, 1, 'a');
  for (const object of objects) api.apply(object);
  const pods = (app) => api.all('Pod').filter((pod) => isActive(pod) && pod.metadata.labels.app === app);
  return {
    ...controlPlane,
    clock,
    api,
    kube: new FakeKube(api),
    pods,
    /** The nodes of a workload's pods, sorted, with `-` for one that has none. */
    places: (app) =>
      pods(app)
        .map(({ spec }) => spec.nodeName ?? '-')
        .sort()
        .join(' '),
    run: (seconds = 30) => clock.runFor(seconds * 1000),
  };
}
