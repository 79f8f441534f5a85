/** What a Node says about itself, for a preview that has no claims to ask. */

import { LABEL, TAINT } from '../../core/apis/kubernetes/names.ts';
import { addResources, maxResources, type Resources, withoutZeros } from '../../core/apis/kubernetes/resources.ts';
import { hasTaint, isEphemeralTaint } from '../../core/apis/kubernetes/taints.ts';
import { readNodePool } from '../../core/apis/manifests/node-pool.ts';
import { groupBy } from '../../core/base/collections.ts';
import { chargeOf } from '../../core/decide/scheduling/limits.ts';
import type { Catalog } from '../../core/model/catalog.ts';
import type { Node } from '../../core/model/cluster/model.ts';
import type { InstanceType } from '../../core/model/instance-type.ts';
import type { InFlightNode, Pool } from '../../core/model/plan.ts';
import type { Situation } from './situation.ts';

const NODE_GROUP_CAPACITY_TYPE = 'eks.amazonaws.com/capacityType';

export interface NodeFacts {
  readonly name: string;
  /** Absent on a node that tenon does not manage. */
  readonly nodePool?: string;
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: string;
  /** Absent when the catalog does not have its offering. */
  readonly pricePerHour?: number;
}

interface Charged {
  readonly node: Node;
  readonly nodePool: string;
  readonly charge: Resources;
}

export function isLeaving({ deletedAt, taints }: Node): boolean {
  return deletedAt !== undefined || hasTaint(taints, TAINT.disrupted);
}

/** Prices a node as its pool does, overlays included, or else by the catalog. */
export function describeNodes(nodes: readonly Node[], pools: readonly Pool[], catalog: Catalog): NodeFacts[] {
  const listed = groupBy(nodes.length > 0 ? catalog.offerings : [], ({ instanceType }) => instanceType);
  return nodes.map((node) => {
    const { name, labels } = node;
    const { [LABEL.nodePool]: nodePool, [LABEL.instanceType]: instanceType, [LABEL.zone]: zone } = labels;
    const capacityType =
      labels[LABEL.capacityType] ??
      (instanceType && (labels[NODE_GROUP_CAPACITY_TYPE] === 'SPOT' ? 'spot' : 'on-demand'));
    const offerings = [...(typeOf(node, pools)?.offerings ?? []), ...(listed.get(instanceType ?? '') ?? [])];
    const alike = offerings.filter((offering) => offering.capacityType === capacityType);
    const pricePerHour = (alike.find((offering) => offering.zone === zone) ?? alike[0])?.price;
    return { name, nodePool, instanceType, zone, capacityType, pricePerHour };
  });
}

export function poolOf({ labels }: Node, pools: readonly Pool[]): Pool | undefined {
  return pools.find(({ manifest }) => manifest.metadata.name === labels[LABEL.nodePool]);
}

export function typeOf(node: Node, pools: readonly Pool[]): InstanceType | undefined {
  return poolOf(node, pools)?.instanceTypes.find(({ name }) => name === node.labels[LABEL.instanceType]);
}

/** What each node of a pool counts against limits. One that is leaving counts for nothing, and is left out. */
export function chargesOf(nodes: readonly Node[], pools: readonly Pool[], catalog: Catalog): Charged[] {
  const facts = describeNodes(nodes, pools, catalog);
  return nodes.flatMap((node, index) => {
    const { nodePool, pricePerHour = 0 } = facts[index] ?? {};
    if (nodePool === undefined || isLeaving(node)) return [];
    // A Node in a file may state only its allocatable, which then stands in for its capacity and is less.
    const isStated = node.capacity.memory !== node.allocatable.memory;
    const capacity = isStated ? node.capacity : maxResources(node.capacity, typeOf(node, pools)?.capacity ?? {});
    return { node, nodePool, charge: chargeOf([{ capacity }], pricePerHour) };
  });
}

/** By pool. */
export function usageOf(nodes: readonly Node[], pools: readonly Pool[], catalog: Catalog): Map<string, Resources> {
  const usage = new Map<string, Resources>();
  for (const { nodePool, charge } of chargesOf(nodes, pools, catalog)) {
    usage.set(nodePool, addResources(usage.get(nodePool) ?? {}, charge));
  }
  return usage;
}

/** Managed nodes that have yet to lose their startup taints or report their devices. Pods wait for them. */
export function startingNodes({ cluster }: Situation, usable: readonly Pool[]): InFlightNode[] {
  const readings = cluster.nodePools.map(readNodePool);
  const pools = new Map(
    readings.flatMap((reading) => (reading.ok ? [[reading.value.metadata.name, reading.value] as const] : [])),
  );
  return cluster.nodes.flatMap((node) => {
    const { name, labels } = node;
    const pool = pools.get(labels[LABEL.nodePool] ?? '');
    if (!pool || labels[LABEL.initialized] === 'true' || isLeaving(node) || node.cordoned) return [];
    const passing = [...(pool.spec.template.spec.startupTaints ?? []), TAINT.steering];
    const taints = node.taints.filter((taint) => !isEphemeralTaint(taint) && !hasTaint(passing, taint));
    if (taints.length === node.taints.length && labels[LABEL.registered] !== 'true') return [];
    // Until a device plugin runs, its resource is absent or reads as 0.
    const allocatable = { ...typeOf(node, usable)?.allocatable, ...withoutZeros(node.allocatable) };
    return [{ claimName: name, nodeName: name, launched: true, labels, taints, allocatable, planned: [] }];
  });
}
