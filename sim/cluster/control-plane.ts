import { seededRandom } from '../random.ts';
import type { ApiServer } from './api-server.ts';
import { runBudgets } from './controllers/budgets.ts';
import { runDaemonSets } from './controllers/daemon-sets.ts';
import { runDeployments } from './controllers/deployments.ts';
import { runGarbageCollectors } from './controllers/garbage.ts';
import { runJobs } from './controllers/jobs.ts';
import { PodMaker } from './controllers/new-pods.ts';
import { runNodeTaints } from './controllers/node-taints.ts';
import { runReplicaSets } from './controllers/replica-sets.ts';
import { runStatefulSets } from './controllers/stateful-sets.ts';
import { runAttacher, runProvisioner } from './controllers/storage.ts';
import { DiskHolders } from './disk-holders.ts';
import { PodRunner } from './pod-runner.ts';
import { Scheduler } from './scheduler/scheduler.ts';

interface ControlPlane {
  readonly scheduler: Scheduler;
  readonly podRunner: PodRunner;
  readonly podMaker: PodMaker;
}

/** Starts Kubernetes' own controllers. They see only what is written afterwards, so the API server must be empty. */
export function startControlPlane(api: ApiServer, seed: number, defaultZone: string): ControlPlane {
  const podMaker = new PodMaker(api);
  runDeployments(api);
  runReplicaSets(api, podMaker);
  runStatefulSets(api, podMaker);
  runJobs(api, podMaker);
  runDaemonSets(api, podMaker);
  runBudgets(api);
  runGarbageCollectors(api);
  runNodeTaints(api);
  runProvisioner(api, defaultZone);
  const disks = new DiskHolders(api);
  runAttacher(api, disks);
  return {
    scheduler: new Scheduler(api, seededRandom(seed, 'scheduler')),
    podRunner: new PodRunner(api, seededRandom(seed, 'pods'), disks),
    podMaker,
  };
}
