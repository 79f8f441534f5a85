/** Small fleets to consolidate. A type `m.N` has N cores, and costs five cents a core on demand. */

import { LABEL } from '../../../../core/apis/kubernetes/names.ts';
import { searchConsolidation } from '../../../../core/decide/consolidation/search.ts';
import { planOptionsOf } from '../../../../core/decide/provisioning/pools.ts';
import { clusterFrom } from '../../../../core/model/cluster/from-objects.ts';
import { isMovable } from '../../../../core/model/cluster/pods.ts';
import { readSettings } from '../../../../core/model/settings.ts';
import { instanceType, node, pod, pool } from '../checking/build.ts';

export const TYPES = [2, 4, 8, 16].map((cpus) => instanceType(`m.${cpus}`, cpus));

/** A node of this many cores with pods of these sizes in millicores, or with these options. */
export function machine(
  name,
  cpus,
  pods,
  { zone = 'a', nodePool = 'default', capacityType = 'on-demand', ...facts } = {},
) {
  const labels = { [LABEL.nodePool]: nodePool, [LABEL.capacityType]: capacityType };
  const object = node(name, zone, { labels });
  object.status.allocatable = { cpu: `${cpus * 1000 - 100}m`, memory: `${cpus * 4}Gi`, pods: cpus * 4 };
  const objects = pods.map((given, index) => {
    const { owner = `${name}x${index}`, ...spec } = typeof given === 'number' ? { cpu: `${given}m` } : given;
    return pod(`${owner}-${name}${index}`, { nodeName: name, ...spec });
  });
  const charge = { cpu: cpus * 1000, nodes: 1 };
  const policy = 'WhenEmptyOrUnderutilized';
  return {
    name,
    objects: [object, ...objects],
    facts: { nodePool, capacityType, price: cpus / 20, charge, policy, ...facts },
  };
}

export function inputOf(
  machines,
  { pools = [pool('default', TYPES)], allowed, variables, closed = [], pending = [], ...rest } = {},
) {
  const cluster = clusterFrom([...machines.flatMap(({ objects }) => objects), ...pending]);
  const settings = readSettings({ CLUSTER_NAME: 'test', DEPLOYMENT_ID: 'test', AWS_REGION: 'us-east-1', ...variables });
  const base = {
    cluster,
    pods: cluster.pods.filter(({ nodeName }) => !nodeName),
    pools,
    unusablePools: [],
    inFlight: [],
    leaving: new Set(),
    closed: new Set(closed),
    headroom: {},
    options: planOptionsOf(settings),
  };
  const candidates = machines
    .filter(({ facts }) => !facts.pinned)
    .map(({ name, facts }) => ({
      ...facts,
      node: cluster.nodes.find((it) => it.name === name),
      pods: cluster.pods.filter((it) => it.nodeName === name && isMovable(it)),
    }));
  const room = allowed ?? Object.fromEntries(pools.map(({ manifest }) => [manifest.metadata.name, 100]));
  return {
    base,
    candidates,
    allowed: new Map(Object.entries(room)),
    poolTotals: new Map(),
    settings,
    cursor: 0,
    ...rest,
  };
}

/** With each move in short, as `removed -> new types`, and each hold's reason by node. */
export function search(machines, options) {
  const result = searchConsolidation(inputOf(machines, options));
  const brief = result.moves.map(({ remove, newNodes }) => {
    const types = newNodes.map(({ options: [first] }) => first.instanceType).sort();
    return [...remove.map((it) => it.node.name).sort(), '->', ...types].join(' ');
  });
  return {
    ...result,
    brief,
    reasons: Object.fromEntries([...result.blockers].map(([name, { reason }]) => [name, reason])),
  };
}
