/** Times the question that consolidation asks most: where would the pods of this one node go? */

import { LABEL } from '../../../core/apis/kubernetes/names.ts';
import { readNodeClass } from '../../../core/apis/manifests/node-class.ts';
import { groupBy } from '../../../core/base/collections.ts';
import { assumedResolution } from '../../../core/decide/instance-types/assumed.ts';
import { bundledCatalog } from '../../../core/decide/instance-types/bundled.ts';
import { instanceTypesFor } from '../../../core/decide/instance-types/instance-types.ts';
import { planNodes } from '../../../core/decide/planning/plan-nodes.ts';
import { readSettings } from '../../../core/model/settings.ts';
import { daemonSet, node, planInput, pod, pool, required, spread, term } from '../../core/decide/checking/build.ts';

const NODES = 1000;
const PODS_PER_NODE = 30;
const SERVICES = 997;
const QUESTIONS = 200;

function instanceTypes() {
  const selector = [{ tags: { tier: 'nodes' } }];
  const reading = readNodeClass({
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name: 'default' },
    spec: {
      role: 'node',
      amiSelectorTerms: [{ alias: 'al2023@latest' }],
      subnetSelectorTerms: selector,
      securityGroupSelectorTerms: selector,
    },
  });
  if (!reading.ok) throw new Error(JSON.stringify(reading.problems));
  const [catalog, nodeClass] = [bundledCatalog('us-east-1'), reading.value];
  const settings = readSettings({ CLUSTER_NAME: 'bench', DEPLOYMENT_ID: 'bench', AWS_REGION: 'us-east-1' });
  return instanceTypesFor({
    catalog,
    nodeClass,
    resolution: assumedResolution(catalog, nodeClass),
    shortages: [],
    learned: [],
    settings,
  });
}

function podOn(nodeName, index) {
  const service = index % SERVICES;
  const name = `s${service}`;
  return pod(`${name}-${index}`, {
    nodeName,
    cpu: `${100 + 50 * (service % 9)}m`,
    topologySpreadConstraints: service % 2 ? [spread(LABEL.zone, name, { maxSkew: 3 })] : [],
    affinity: service % 3 ? undefined : { podAntiAffinity: required(term(LABEL.hostname, name)) },
  });
}

const nodes = Array.from({ length: NODES }, (_, index) =>
  node(`n${index}`, `us-east-1${'abc'[index % 3]}`, { cpu: 12 }),
);
for (const { status } of nodes) status.allocatable.pods = 110;
const pods = Array.from({ length: NODES * PODS_PER_NODE }, (_, index) =>
  podOn(`n${Math.floor(index / PODS_PER_NODE)}`, index),
);
const input = planInput([daemonSet('logs', { cpu: '100m' }), ...nodes, ...pods], [pool('default', instanceTypes())]);
const podsByNode = groupBy(input.cluster.pods, ({ nodeName }) => nodeName);
const everyNode = new Set(input.cluster.nodes.map(({ name }) => name));

function measure(closed?: ReadonlySet<string>) {
  const times = [...everyNode].slice(0, QUESTIONS).map((name) => {
    const start = performance.now();
    const plan = planNodes({ ...input, pods: podsByNode.get(name) ?? [], leaving: new Set([name]), closed });
    if (plan.unplaced.length > 0) throw new Error(plan.unplaced[0]?.reason);
    return performance.now() - start;
  });
  return {
    'first ms': Math.round(times[0] ?? 0),
    'median ms': Number(times.sort((a, b) => a - b)[QUESTIONS >> 1]?.toFixed(1)),
  };
}

console.log(JSON.stringify({ 'onto the other nodes': measure(), 'onto new nodes': measure(everyNode) }));
