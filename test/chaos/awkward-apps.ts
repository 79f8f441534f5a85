/** Applications whose pods are hard to move or to place. A run has each of them by a chance of its own. */

import { LABEL } from '../../core/apis/kubernetes/names.ts';
import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import type { Random } from '../../core/base/random-text.ts';
import { ourMachines, pick } from '../../sim/chaos/stage.ts';
import { between } from '../../sim/random.ts';
import type { World } from '../../sim/world.ts';
import * as make from '../scenarios/support/manifests.ts';

type Arrival = (world: World) => void;

/** The least and the most that a user's PriorityClass can have, a usual placeholder's, and a system class's. */
const EXTREME_PRIORITIES = [-2_147_483_648, -1_000_000_000, 1_000_000_000, 2_000_000_000];
const DISK = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

function claim(name: string, storageClassName: string): KubeObject {
  const metadata = { name, namespace: 'default' };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: { ...DISK, storageClassName } };
}

const mounting = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

function extremePriority(random: Random): Arrival {
  const spec = { priority: pick(random, EXTREME_PRIORITIES) };
  const app = make.deployment('ranked', { cpu: '1500m', replicas: between(random, [1, 2]), spec });
  return (world) => world.apply(app);
}

function spreadUnderBudget(random: Random): Arrival {
  const labelSelector = { matchLabels: { app: 'spread' } };
  const spread = { maxSkew: 1, topologyKey: LABEL.zone, whenUnsatisfiable: 'DoNotSchedule', labelSelector };
  const spec = { topologySpreadConstraints: [spread] };
  const app = make.deployment('spread', { cpu: '250m', replicas: between(random, [3, 6]), spec });
  return (world) => world.apply(app, make.pdb('spread', { maxUnavailable: 1 }));
}

/** The disk attaches to one node at a time, which kube-scheduler does not know. */
function sharedDisk(random: Random): Arrival {
  const app = make.deployment('sharing', { cpu: '100m', replicas: 2, spec: mounting('shared') });
  const budgets = random() < 0.5 ? [make.pdb('sharing', { maxUnavailable: 1 })] : [];
  return (world) => world.apply(claim('shared', 'gp3'), app, budgets);
}

function ephemeralDisk(): Arrival {
  const ephemeral = { volumeClaimTemplate: { spec: { ...DISK, storageClassName: 'gp3' } } };
  const app = make.deployment('scratch', { cpu: '250m', spec: { volumes: [{ name: 'data', ephemeral }] } });
  return (world) => world.apply(app);
}

/** The volume is on a node that is there when the application comes, and is lost with it. */
function localDisk(random: Random): Arrival {
  return (world) => {
    const nodeName = world.kubelets.nodeOf(pick(random, ourMachines(world))?.id ?? '')?.metadata.name;
    if (!nodeName) return;
    const nodeSelectorTerms = [{ matchExpressions: [make.oneOf(LABEL.hostname, nodeName)] }];
    const spec = {
      accessModes: DISK.accessModes,
      capacity: DISK.resources.requests,
      storageClassName: 'local',
      local: { path: '/mnt/disk' },
      nodeAffinity: { required: { nodeSelectorTerms } },
    };
    world.apply(
      { ...make.storageClass('local'), provisioner: 'kubernetes.io/no-provisioner' },
      { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'local' }, spec },
      claim('local', 'local'),
      make.deployment('pinned', { cpu: '100m', spec: mounting('local') }),
    );
  };
}

const CHANCES = [
  [extremePriority, 0.15],
  [spreadUnderBudget, 0.2],
  [sharedDisk, 0.08],
  [ephemeralDisk, 0.05],
  [localDisk, 0.08],
] as const;

export function drawAwkwardApps(random: Random): Arrival[] {
  return CHANCES.filter(([, chance]) => random() < chance).map(([draw]) => draw(random));
}
