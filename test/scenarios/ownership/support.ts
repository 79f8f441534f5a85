import { adoptCluster } from '../../../cli/adopt/adopt.ts';
import { runChecks } from '../../../cli/doctor/check.ts';
import { clusterChecks } from '../../../cli/doctor/cluster-checks.ts';
import { readOwnership } from '../../../core/store/ownership.ts';
import { readTroubles } from '../../../core/store/troubles.ts';
import { node, nodeClass, nodePool, oneOf, pod } from '../support/manifests.ts';
import { startWorld } from '../support/world.ts';

export const DEPLOYMENT = 'tenon.sh/deployment';
export const POOL_HASH = { 'karpenter.sh/nodepool-hash': '111', 'karpenter.sh/nodepool-hash-version': 'v3' };
const CLASS_HASH = {
  'karpenter.k8s.aws/ec2nodeclass-hash': '222',
  'karpenter.k8s.aws/ec2nodeclass-hash-version': 'v5',
};
export const KARPENTER_TAGS = {
  'kubernetes.io/cluster/simulated': 'owned',
  'eks:eks-cluster-name': 'simulated',
  'karpenter.sh/nodepool': 'default',
  'karpenter.k8s.aws/ec2nodeclass': 'default',
};
export const STILL = { consolidateAfter: 'Never' };

export const idOf = (name: string) => `i-0${name.repeat(16)}`;

export function karpenter(replicas: number) {
  const labels = { 'app.kubernetes.io/name': 'karpenter' };
  // Gated, so that its pods ask for no node.
  const spec = { containers: [{ name: 'controller', image: 'karpenter' }], schedulingGates: [{ name: 'elsewhere' }] };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'karpenter', namespace: 'kube-system', labels },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

export const lease = ({ clock }) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name: 'karpenter-leader-election', namespace: 'kube-system' },
  spec: { holderIdentity: 'karpenter-0', renewTime: new Date(clock.now()).toISOString() },
});

/** Renews Karpenter's lease until the function that it gives is called, which leaves the lease as a crash would. */
export function runKarpenter(world) {
  let isRunning = true;
  const renew = () => {
    if (!isRunning) return;
    world.apply(lease(world));
    world.clock.after(10_000, renew);
  };
  renew();
  return () => {
    isRunning = false;
  };
}

/** As Karpenter writes it. With no `instanceId` it has not been launched. */
export function nodeClaim(name: string, instanceId?: string, group = 'karpenter.k8s.aws') {
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodeClaim',
    metadata: {
      name,
      labels: { 'karpenter.sh/nodepool': 'default' },
      annotations: { ...POOL_HASH, ...CLASS_HASH },
      finalizers: ['karpenter.sh/termination'],
    },
    spec: {
      nodeClassRef: { group, kind: 'EC2NodeClass', name: 'default' },
      requirements: [oneOf('karpenter.sh/nodepool', 'default')],
    },
    status: instanceId ? { providerID: `aws:///us-east-1a/${instanceId}` } : {},
  };
}

/** Karpenter's Nodes, named by one hexadecimal digit, each with a pod and the NodeClaim `default-NAME`. */
export async function karpenterWorld(names = ['a', 'b'], { replicas = 0, disruption = STILL, more = [] } = {}) {
  const machines = names.flatMap((name) => [
    { ...node(name), spec: { providerID: `aws:///us-east-1a/${idOf(name)}` } },
    nodeClaim(`default-${name}`, idOf(name)),
    pod(`on-${name}`, { node: name }),
  ]);
  const ownClass = { ...nodeClass(), metadata: { name: 'default', annotations: CLASS_HASH } };
  const pool = nodePool({ annotations: POOL_HASH, disruption });
  const world = await startWorld([pool, ownClass, karpenter(replicas), ...machines, ...more]);
  for (const name of names) {
    world.machines.add({ ...world.machines.get(idOf(name)), tags: KARPENTER_TAGS, instanceProfile: 'simulated_123' });
    const { apiVersion, kind, metadata } = world.find('NodeClaim', `default-${name}`);
    const owner = { apiVersion, kind, name: metadata.name, uid: metadata.uid };
    world.patch('Node', name, { metadata: { ownerReferences: [owner] } });
  }
  return world;
}

/** Lets simulated time pass for as long as a command takes. */
export async function during(world, command) {
  let isDone = false;
  const result = command.finally(() => {
    isDone = true;
  });
  await new Promise(setImmediate);
  await world.runUntil(() => isDone);
  return result;
}

export async function adopt(world, options = {}) {
  await world.runFor('70s');
  return during(world, adoptCluster(world.context, options));
}

export const modeOf = async ({ tables }) => (await readOwnership(tables)).mode;
export const troublesOf = async ({ context, clock }) =>
  (await readTroubles(context, clock.now())).map(({ reason }) => reason);
export const errorsOf = ({ diagnostics }) => diagnostics.map(({ summary }) => summary);

/** What `tenon doctor` says under one heading. */
export async function doctorOn({ context }, name: string) {
  const [outcome] = await runChecks(clusterChecks(context, () => 'logs').filter((check) => check.name === name));
  return [outcome.status, ...outcome.problems.map(({ problem }) => problem)].join(' ');
}

/** All that tenon could change in the cluster, EC2 and IAM. */
export function outsideState({ api, machines }) {
  return JSON.stringify([
    ['NodePool', 'EC2NodeClass', 'NodeClaim', 'Node'].map((kind) => api.all(kind)),
    machines.all(),
  ]);
}
