import { Judge } from '../../../sim/chaos/judge.ts';
import { createWorld } from '../../../sim/world.ts';
import { deployment, node, nodeClass, nodePool, pdb } from '../../scenarios/support/manifests.ts';

const PODS_PER_NODE = 30;
const REPLICAS = 300;
const nodeCount = Number(process.argv[2]);
const podCount = nodeCount * PODS_PER_NODE;

const apps = Array.from({ length: Math.ceil(podCount / REPLICAS) }, (_, index) =>
  deployment(`app${index}`, { cpu: '250m', replicas: Math.min(REPLICAS, podCount - index * REPLICAS) }),
);
const nodes = Array.from({ length: nodeCount }, (_, index) =>
  node(`n${index}`, { type: 'm5.2xlarge', capacityType: 'spot', zone: `us-east-1${'abc'[index % 3]}` }),
);
const pods = Array.from({ length: podCount }, (_, index) => {
  const { metadata, spec } = apps[Math.floor(index / REPLICAS)];
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${metadata.name}-1`, uid: '', controller: true };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, ...spec.template.metadata, name: `${metadata.name}-${index}`, ownerReferences: [owner] },
    spec: { ...spec.template.spec, nodeName: `n${index % nodeCount}` },
  };
});
const budgets = apps
  .filter((_, index) => index % 2 === 0)
  .map((app) => pdb(app.metadata.name, { maxUnavailable: '25%' }));
const pool = nodePool({ capacityTypes: ['spot', 'on-demand'], disruption: { consolidationPolicy: 'WhenEmpty' } });

const world = await createWorld({ objects: [nodeClass(), pool, apps, budgets, nodes, pods] });
const judge = new Judge(world);
await world.runUntil(() => world.api.all('NodeClaim').length === nodeCount);
const interrupted = nodes.slice(0, Math.ceil(nodeCount / 3)).map(({ metadata }) => metadata.name);
const warnedAt = world.clock.now();
for (const name of interrupted) world.interrupt(name);
await judge.awaitRecovery(0);

const { history } = world;
const secondsTo = (time = warnedAt) => Math.round((time - warnedAt) / 1000);
console.log(
  JSON.stringify({
    interrupted: interrupted.length,
    launched: history.launches.length,
    evictions: history.evictions.length,
    podsRunning: history.pods.running,
    secondsToLastLaunch: secondsTo(history.launches.at(-1)?.at),
    secondsToAllRunning: secondsTo(history.podCounts.at(-1)?.at),
    violations: judge.violations().slice(0, 10),
  }),
);
