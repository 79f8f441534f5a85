/** Small manifests for scenarios that do not bring their own. Each gives text for `lab.apply`. */

import { CLUSTER_NAME } from './aws/template.ts';

/** A NodePool named `general`, which gives an empty node up at once, and its EC2NodeClass. */
export function generalPool(requirements: readonly object[] = []): string {
  const discovered = [{ tags: { 'karpenter.sh/discovery': CLUSTER_NAME } }];
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
  const nodeClass = {
    role: `KarpenterNodeRole-${CLUSTER_NAME}`,
    subnetSelectorTerms: discovered,
    securityGroupSelectorTerms: discovered,
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
  };
  const pool = {
    template: { spec: { nodeClassRef, requirements } },
    disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '0s', budgets: [{ nodes: '100%' }] },
  };
  const items = [
    { apiVersion: 'karpenter.k8s.aws/v1', kind: 'EC2NodeClass', metadata: { name: 'default' }, spec: nodeClass },
    { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'general' }, spec: pool },
  ];
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}

export function requirement(key: string, ...values: string[]): object {
  return { key, operator: 'In', values };
}

/** Its pods are labelled `app=NAME`. */
export function deployment(
  name: string,
  replicas: number,
  limits: Record<string, string>,
  podSpec: object = {},
): string {
  return workload(
    'Deployment',
    name,
    { replicas },
    { containers: [{ name, image: name, resources: { limits } }], ...podSpec },
  );
}

export function daemonSet(name: string, podSpec: object = {}): string {
  return workload(
    'DaemonSet',
    name,
    {},
    { containers: [{ name, image: name, resources: { requests: { cpu: '100m' } } }], ...podSpec },
  );
}

function workload(kind: string, name: string, fields: object, spec: object): string {
  const labels = { app: name };
  const template = { metadata: { labels }, spec };
  return JSON.stringify({
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: { ...fields, selector: { matchLabels: labels }, template },
  });
}
