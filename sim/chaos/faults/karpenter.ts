/** A Karpenter that comes back, as when a GitOps sync restores it. It launches and terminates nothing here. */

import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import type { KubeObject } from '../../../core/apis/kubernetes/objects.ts';
import { SECOND_MS } from '../../../core/base/time.ts';
import { KARPENTER_LABEL, KARPENTER_LEASE } from '../../../core/model/cluster/reduce-karpenter.ts';
import { type Episode, LONG } from '../stage.ts';

const METADATA = { namespace: 'kube-system', name: 'karpenter' };
const LABELS = { [KARPENTER_LABEL.key]: KARPENTER_LABEL.value };
const RENEW_MS = 15 * SECOND_MS;

function karpenterDeployment(podSpec: object): KubeObject {
  const containers = [{ name: 'controller', resources: { requests: { cpu: '10m' } } }];
  const template = { metadata: { labels: LABELS }, spec: { containers, ...podSpec } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { ...METADATA, labels: LABELS },
    spec: { replicas: 1, selector: { matchLabels: LABELS }, template },
  };
}

/** As the chart has it, its pods keep off the nodes that an autoscaler launched. */
const UNSCHEDULABLE = karpenterDeployment({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: LABEL.nodePool, operator: 'DoesNotExist' }] }],
      },
    },
  },
});

export const KARPENTER_FAULTS = {
  // Its pods can run nowhere. It goes again within seconds, or it stays.
  'karpenter-restored': ({ world: { api }, random, struck, lasts }) => {
    const deployment = api.apply(UNSCHEDULABLE);
    const stays = random() < 0.5;
    if (!stays) lasts([5 * SECOND_MS, 30 * SECOND_MS], () => api.delete(deployment));
    struck(stays ? 'for good' : 'for a moment');
  },
  // It shows by its pod, or by its lease, which it leaves behind.
  'karpenter-runs': ({ world: { api, clock }, random, struck, lasts }) => {
    if (random() < 0.5) {
      const deployment = api.apply(karpenterDeployment({}));
      lasts(LONG, () => api.delete(deployment));
      return struck('with a pod');
    }
    const renew = (): void =>
      void api.apply({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { ...METADATA, name: KARPENTER_LEASE },
        spec: { holderIdentity: 'karpenter', renewTime: api.timestamp },
      });
    renew();
    lasts(LONG, clock.every(RENEW_MS, renew));
    struck('with its lease');
  },
} satisfies Record<string, Episode>;
