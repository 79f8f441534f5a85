/** Rules about pods that bear on how their nodes are taken away. */

import { isStatic, type NodePool } from '../../apis/manifests/node-pool.ts';
import type { Finding, LintInput, Workload } from './model.ts';
import { mayRunIn } from './pool-requirements.ts';

const TERMINATION_HANDLER = 'aws-node-termination-handler';
const NAME_LABELS = ['app.kubernetes.io/name', 'k8s-app', 'app'];

export function workloadFindings({ workloads, pools }: LintInput): Finding[] {
  const packing = pools.filter(packsNodes);
  return workloads.flatMap((workload) => [...burstingMemory(workload, packing), ...secondHandler(workload, pools)]);
}

function packsNodes(pool: NodePool): boolean {
  const { consolidationPolicy, consolidateAfter } = pool.spec.disruption;
  return !isStatic(pool) && consolidationPolicy !== 'WhenEmpty' && consolidateAfter !== 'Never';
}

function isDaemon({ pod }: Workload): boolean {
  return pod.owner?.kind === 'DaemonSet';
}

function burstingMemory(workload: Workload, packing: readonly NodePool[]): Finding[] {
  const { subject, podPath, pod } = workload;
  // Consolidation does not move DaemonSet pods, and EKS sets the resources of its own add-ons.
  if (pod.burstingContainer === undefined || isDaemon(workload) || pod.namespace === 'kube-system') return [];
  const pool = packing.find((each) => mayRunIn(pod.shape, each));
  if (!pool) return [];
  return [
    {
      rule: 'memory-limit-above-request',
      subject,
      path: [...podPath, 'spec', 'containers', pod.burstingContainer, 'resources', 'limits', 'memory'],
      message: `The memory limit is above the request, and NodePool "${pool.metadata.name}" packs nodes by requests. Pods that use the difference together can be killed for lack of memory.`,
      fix: 'make the memory request equal to the limit.',
    },
  ];
}

function secondHandler(workload: Workload, pools: readonly NodePool[]): Finding[] {
  const { subject, pod, replicas } = workload;
  if (replicas === 0 || !NAME_LABELS.some((key) => pod.labels[key] === TERMINATION_HANDLER)) return [];
  if (isDaemon(workload) && pools.length > 0 && !pools.some((pool) => mayRunIn(pod.shape, pool))) return [];
  const confine = isDaemon(workload)
    ? 'keep it to other nodes, with a node affinity of karpenter.sh/nodepool DoesNotExist'
    : "make sure that tenon's instances lack the tag that it manages";
  return [
    {
      rule: 'termination-handler',
      subject,
      path: ['metadata', 'name'],
      message: `${TERMINATION_HANDLER} acts on the same notices as tenon. It can drain a node that tenon is replacing or means to keep.`,
      fix: `remove it, or ${confine}.`,
    },
  ];
}
