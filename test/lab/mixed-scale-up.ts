/** One large, tight plan under the real scheduler, with its nodes joining over 20 s. Steering is judged by it. */

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { compareText } from '../../core/base/collections.ts';
import type { LabPod } from './cluster/pod-runner.ts';
import type { Lab } from './lab.ts';
import { daemonSet, deployment, generalPool, requirement } from './manifests.ts';
import { expectReadyClaims, expectRunning } from './steps.ts';

const GPU = 'nvidia.com/gpu';
const JOINING_MS = 20_000;
const SERVICES = [
  [60, '250m', '512Mi'],
  [45, '500m', '3Gi'],
  [35, '1', '1Gi'],
  [25, '1500m', '6Gi'],
  [15, '3', '4Gi'],
  [10, '700m', '12Gi'],
  [6, '7', '20Gi'],
] as const;
const TRAINERS = 4;
const POD_COUNT = SERVICES.reduce((sum, [replicas]) => sum + replicas, TRAINERS);

export async function mixedScaleUp(lab: Lab) {
  await prepareCluster(lab);
  // The pods come before their pools, so that one plan covers them all.
  const onGpu = { tolerations: [{ key: GPU, operator: 'Exists' }] };
  for (const [index, [replicas, cpu, memory]] of SERVICES.entries()) {
    await lab.apply(deployment(`service-${index}`, replicas, { cpu, memory }, { nodeSelector: { tier: 'work' } }));
  }
  await lab.apply(deployment('train', TRAINERS, { cpu: '2', memory: '8Gi', [GPU]: '1' }, onGpu));
  await lab.until('every pod is unschedulable', async () =>
    assert.equal((await unbound(lab)).filter(isRefused).length, POD_COUNT),
  );
  lab.parts.kubelets.joinDelayMs = (_instance, nth) => 2000 + ((nth * 7919) % JOINING_MS);
  await lab.apply(workPools());

  const everyPodRuns = async () =>
    assert.equal((await lab.runningPods('app!=cni,app!=logs,app!=nvidia-device-plugin,app!=system')).length, POD_COUNT);
  await lab.until(`${POD_COUNT} pods are running`, everyPodRuns, 240_000);
  await expectReadyClaims(lab);
  await lab.until('no node is reserved', async () =>
    assert.doesNotMatch(JSON.stringify(await lab.list('Node')), /tenon.sh\/reserved/),
  );
  await sleep(5000);

  const created = (await lab.items('Audit')).filter(
    ({ event, nodePool }) => event === 'Created' && nodePool !== 'general',
  );
  created.sort((a, b) => compareText(a.sk, b.sk));
  const podsIn = (records: typeof created) =>
    records.reduce((sum, { detail }) => sum + (detail as { podCount: number }).podCount, 0);
  // A plan commits in chunks, so it is the claims that first cover every pod once. Any after those were not planned.
  const planned = created.filter((_, index) => podsIn(created.slice(0, index)) < POD_COUNT);
  const extra = created.slice(planned.length);
  assert.equal(podsIn(planned), POD_COUNT);
  const result = {
    plannedNodes: planned.length,
    podsLeftOver: podsIn(extra),
    daemonSetPodsLeftOver: (await unbound(lab)).length,
    extraNodes: extra.length,
  };
  lab.say(JSON.stringify(result));
  return result;
}

/** One full system node, a network agent that tolerates everything, and two agents that do not tolerate the reservation. */
async function prepareCluster(lab: Lab): Promise<void> {
  const agent = (name: string, cpu: string) => ({
    containers: [{ name, image: name, resources: { requests: { cpu, memory: '256Mi' } } }],
  });
  const tolerations = [{ key: GPU, operator: 'Exists' }];
  await lab.apply(daemonSet('cni', { ...agent('cni', '100m'), tolerations: [{ operator: 'Exists' }] }));
  await lab.apply(daemonSet('logs', { ...agent('logs', '300m'), tolerations }));
  await lab.apply(daemonSet('nvidia-device-plugin', { tolerations, nodeSelector: { tier: 'gpu' } }));
  await lab.apply(generalPool([requirement('node.kubernetes.io/instance-type', 'm5.large')]));
  await lab.apply(deployment('system', 1, { cpu: '1' }));
  await expectRunning(lab, 1, 'app=system');
}

function workPools(): string {
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
  const pool = (tier: string, category: string[], taints: object[]) => ({
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name: tier },
    spec: {
      disruption: { consolidateAfter: 'Never' },
      template: {
        metadata: { labels: { tier } },
        spec: {
          nodeClassRef,
          taints,
          requirements: [
            { key: 'karpenter.k8s.aws/instance-cpu', operator: 'Lt', values: ['17'] },
            requirement('karpenter.sh/capacity-type', 'on-demand'),
            requirement('karpenter.k8s.aws/instance-category', ...category),
          ],
        },
      },
    },
  });
  const items = [pool('gpu', ['g'], [{ key: GPU, effect: 'NoSchedule' }]), pool('work', ['c', 'm', 'r'], [])];
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}

async function unbound(lab: Lab): Promise<LabPod[]> {
  return ((await lab.list('Pod')) as LabPod[]).filter(({ spec }) => !spec.nodeName);
}

function isRefused({ status }: LabPod): boolean {
  return JSON.stringify(status).includes('Unschedulable');
}
