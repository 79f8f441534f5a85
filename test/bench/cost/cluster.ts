/** The clusters whose running cost is metered. */

import { HOUR_MS } from '../../../core/base/time.ts';
import { isActive, isDaemonPod } from '../../../sim/cluster/objects.ts';
import { seededRandom } from '../../../sim/random.ts';
import { createWorld, type World } from '../../../sim/world.ts';
import { daemonSet, deployment, nodeClass, nodePool, oneOf, pdb } from '../../scenarios/support/manifests.ts';

const DEPLOYMENTS = 60;
const REPLICAS = 50;
const SIZES = [
  { cpu: '100m', memory: '256Mi' },
  { cpu: '150m', memory: '512Mi' },
  { cpu: '250m', memory: '512Mi' },
  { cpu: '250m', memory: '1Gi' },
  { cpu: '525m', memory: '1Gi' },
];

export const CLUSTERS = {
  busy: { deployments: DEPLOYMENTS, replacedEachHour: 0.1 },
  quiet: { deployments: DEPLOYMENTS, replacedEachHour: 0 },
  empty: { deployments: 0, replacedEachHour: 0 },
};

export type ClusterName = keyof typeof CLUSTERS;

/** The pool has Karpenter's default disruption settings, and only types of 8 vCPUs, so that 3,000 pods need 100 nodes. */
export async function startCluster(name: ClusterName): Promise<World> {
  const { deployments, replacedEachHour } = CLUSTERS[name];
  const requirements = [oneOf('karpenter.k8s.aws/instance-cpu', '8')];
  const pool = nodePool({ types: null, capacityTypes: ['spot', 'on-demand'], requirements });
  const workloads = Array.from({ length: deployments }, (_, index) => [
    deployment(`app-${index}`, { replicas: REPLICAS, ...SIZES[index % SIZES.length] }),
    pdb(`app-${index}`, { maxUnavailable: '10%' }),
  ]);
  const daemons = [daemonSet('network'), daemonSet('proxy')];
  const world = await createWorld({ objects: [pool, nodeClass(), daemons, ...workloads] });
  if (replacedEachHour > 0) replacePods(world, HOUR_MS / (deployments * REPLICAS * replacedEachHour));
  return world;
}

/** One at a time and evenly spread, so that the cluster is never still for long. */
function replacePods({ api, clock }: World, everyMs: number): void {
  const random = seededRandom(1, 'replacements');
  clock.every(everyMs, () => {
    const pods = api.all('Pod').filter((pod) => isActive(pod) && !isDaemonPod(pod));
    const pod = pods[Math.floor(random() * pods.length)];
    if (pod) api.delete(pod);
  });
}
