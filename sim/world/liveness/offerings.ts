/** What a pool could launch for a pod, worked out from the simulated account and kube-scheduler's filters alone. */

import { LABEL, TAG, WELL_KNOWN_LABELS } from '../../../core/apis/kubernetes/names.ts';
import type { Condition, KubeObject, Labels, Requirement } from '../../../core/apis/kubernetes/objects.ts';
import {
  formatResources,
  parseResources,
  type ResourceList,
  type Resources,
} from '../../../core/apis/kubernetes/resources.ts';
import { matchesSelector } from '../../../core/apis/kubernetes/selectors.ts';
import { isStatic, type NodePool, readNodePool } from '../../../core/apis/manifests/node-pool.ts';
import { memo } from '../../../core/base/memo.ts';
import { NODE_COUNT } from '../../../core/model/plan.ts';
import type { Purchase } from '../../cloud/market.ts';
import type { Scarcity } from '../../cloud/supply.ts';
import type { NodeObject, PodObject } from '../../cluster/objects.ts';
import { fieldAt } from '../../cluster/patches.ts';
import { withPodDefaults } from '../../cluster/pod-defaults.ts';
import { filtersFor } from '../../cluster/scheduler/filters.ts';
import { NodeInfo, type Placed } from '../../cluster/scheduler/node-info.ts';
import { matchesNodeAffinity, untoleratedTaints } from '../../cluster/scheduler/node-matching.ts';
import type { PodInfo } from '../../cluster/scheduler/pod-info.ts';
import { driverOfClaim, EBS_DRIVER } from '../../cluster/volumes.ts';
import type { Parts } from '../parts.ts';

const UNLAUNCHED = 'not-launched-yet';

/** A lasting fault of the nodes that match all of its fields. With `load` they work, but have that much less room. */
export interface Defect extends Omit<Scarcity, 'code'> {
  readonly load?: ResourceList;
}

export interface Offering extends Purchase {
  readonly pool: NodePool;
}

interface ClassStatus {
  readonly conditions?: readonly Condition[];
  readonly subnets?: readonly { readonly id: string; readonly zone: string }[];
  readonly amis?: readonly { readonly requirements?: readonly Requirement[] }[];
}

export function hasDefect({ instanceType, zone, capacityType }: Defect, purchase: Purchase): boolean {
  return (
    (instanceType ?? purchase.instanceType) === purchase.instanceType &&
    (zone ?? purchase.zone) === purchase.zone &&
    (capacityType === undefined || (capacityType === 'spot') === purchase.spot)
  );
}

/** Where it cannot tell, it finds nothing: in a pool with `minValues`, or for a pod with resource claims. */
export class Offerings {
  /** Whoever breaks nodes for good says here which ones, so that the others are known to work. */
  readonly defects = new Set<Defect>();
  readonly #parts: Parts;
  /** By a pool's spec and then its class, which are replaced when they change. */
  readonly #allowed = new WeakMap<object, WeakMap<object, readonly (readonly [Offering, NodeObject])[]>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** One that EC2 would deliver now, within its pool's limits, and whose node kube-scheduler would give the pod. */
  findWorking(pod: PodObject): Offering | undefined {
    const { api, scheduler } = this.#parts;
    const isOthers = (fieldAt(pod, 'spec.schedulerName') ?? 'default-scheduler') !== 'default-scheduler';
    if (isOthers || fieldAt(pod, 'spec.resourceClaims')) return undefined;
    const info = scheduler.cache.infos.of(pod);
    if (this.#sharesDisk(info)) return undefined;
    const filters = filtersFor(scheduler.cache, info);
    for (const raw of api.all('NodePool')) {
      const headroom = this.#headroomOf(raw);
      const [offering] =
        this.#allowedBy(raw).find(
          ([offering, node]) =>
            this.#isWithin(headroom, offering) &&
            selects(info, node) &&
            this.#isDelivered(offering) &&
            this.#hasRoom(info, offering, node) &&
            filters.every((filter) => filter(new NodeInfo(node))) &&
            !scheduler.refuses(pod, node),
        ) ?? [];
      if (offering) return offering;
    }
    return undefined;
  }

  /** Whether the manifests promise that the pod fits an empty node of this kind. */
  suits(pod: PodObject, poolName: string, purchase: Purchase): boolean {
    const reading = readNodePool(this.#parts.api.get('NodePool', poolName));
    const node = reading.ok ? this.#nodeOf({ ...purchase, pool: reading.value }) : undefined;
    const info = this.#parts.scheduler.cache.infos.of(pod);
    return node !== undefined && selects(info, node) && new NodeInfo(node).hasRoomFor('', info);
  }

  /** Whether EC2 would refuse it in this subnet now. */
  isRefused(purchase: Purchase, subnetId: string): boolean {
    const { supply } = this.#parts.fleet;
    return (supply.whyNot(purchase, subnetId, undefined) ?? supply.denialOf(purchase, subnetId, true)) !== undefined;
  }

  /** kube-scheduler would bind it to a new node, but an EBS volume that another node has could not follow. */
  #sharesDisk({ claimKeys }: PodInfo): boolean {
    const { api, scheduler } = this.#parts;
    const disks = claimKeys.filter((key) => driverOfClaim(api, key) === EBS_DRIVER);
    const usesOne = ({ info }: Placed): boolean => info.claimKeys.some((key) => disks.includes(key));
    return disks.length > 0 && scheduler.cache.nodeList.some(({ pods }) => [...pods.values()].some(usesOne));
  }

  #allowedBy(raw: KubeObject): readonly (readonly [Offering, NodeObject])[] {
    const { api, market } = this.#parts;
    const reading = readNodePool(raw);
    if (!reading.ok || isStatic(reading.value) || raw.metadata.deletionTimestamp) return [];
    const pool = reading.value;
    const { requirements, nodeClassRef } = pool.spec.template.spec;
    const nodeClass = nodeClassRef.kind === 'EC2NodeClass' ? api.get('EC2NodeClass', nodeClassRef.name) : undefined;
    const { conditions = [], amis = [] } = this.#statusOf(pool);
    const isReady = conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    if (!nodeClass || nodeClass.metadata.deletionTimestamp || !isReady) return [];
    if (requirements.some(({ minValues }) => minValues)) return [];
    const byClass = memo(this.#allowed, raw.spec as object, () => new WeakMap());
    return memo(byClass, nodeClass, () =>
      market.catalog.offerings.flatMap(({ instanceType, zone, capacityType, price }) => {
        const offering = { pool, instanceType, zone, spot: capacityType === 'spot' };
        const node = price === undefined ? undefined : this.#nodeOf(offering);
        const meets = (matchExpressions: readonly Requirement[] = []): boolean =>
          matchesSelector({ matchExpressions }, node?.metadata.labels ?? {});
        const isAllowed = node && meets(requirements) && amis.some((image) => meets(image.requirements));
        return isAllowed ? [[offering, node] as const] : [];
      }),
    );
  }

  /** What a class's selectors find is taken from its status. */
  #statusOf({ spec }: NodePool): ClassStatus {
    return this.#parts.api.get('EC2NodeClass', spec.template.spec.nodeClassRef.name)?.status ?? {};
  }

  #typeOf({ pool, instanceType }: Offering) {
    const tags = { [TAG.nodePool]: pool.metadata.name, [TAG.nodeClass]: pool.spec.template.spec.nodeClassRef.name };
    return this.#parts.hardware.of(instanceType, tags);
  }

  /** A custom label that the pool leaves open gets its first value. */
  #nodeOf(offering: Offering): NodeObject | undefined {
    const type = this.#typeOf(offering);
    if (!type || type.unsuitable) return undefined;
    const { metadata, spec } = offering.pool.spec.template;
    const custom = spec.requirements.filter(({ key, operator }) => operator === 'In' && !WELL_KNOWN_LABELS.has(key));
    const labels: Labels = {
      ...Object.fromEntries(custom.map(({ key, values }) => [key, values?.[0] ?? ''])),
      ...type.labels,
      ...this.#parts.kubelets.builtInLabels(UNLAUNCHED, offering, type),
      [LABEL.capacityType]: offering.spot ? 'spot' : 'on-demand',
      [LABEL.nodePool]: offering.pool.metadata.name,
      ...metadata?.labels,
    };
    return {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: UNLAUNCHED, labels },
      spec: { taints: spec.taints },
      status: { allocatable: formatResources(type.allocatable) },
    };
  }

  #headroomOf(pool: KubeObject): Map<string, number> {
    const { machines, hardware } = this.#parts;
    const headroom = new Map(Object.entries(parseResources(fieldAt(pool, 'spec.limits') as ResourceList | undefined)));
    for (const { instanceType, tags } of headroom.size > 0 ? machines.alive() : []) {
      if (tags[TAG.nodePool] !== pool.metadata.name) continue;
      const capacity = hardware.of(instanceType, tags)?.capacity;
      for (const [resource, left] of headroom) headroom.set(resource, left - amountOf(capacity, resource));
    }
    return headroom;
  }

  #isWithin(headroom: ReadonlyMap<string, number>, offering: Offering): boolean {
    return [...headroom].every(([resource, left]) => amountOf(this.#typeOf(offering)?.capacity, resource) <= left);
  }

  #isDelivered(offering: Offering): boolean {
    const { subnets = [] } = this.#statusOf(offering.pool);
    const isStuck =
      !this.#parts.kubelets.removesStartupTaints && offering.pool.spec.template.spec.startupTaints?.length;
    return (
      !isStuck &&
      ![...this.defects].some((defect) => !defect.load && hasDefect(defect, offering)) &&
      subnets.some(({ id, zone }) => zone === offering.zone && !this.isRefused(offering, id))
    );
  }

  #hasRoom(info: PodInfo, offering: Offering, node: NodeObject): boolean {
    const { api, hardware, kubelets, scheduler } = this.#parts;
    const disks = info.claimKeys.filter((key) => driverOfClaim(api, key) === EBS_DRIVER);
    if (disks.length > 0 && disks.length > hardware.ebsAttachments(offering.instanceType)) return false;
    const allocatable = { ...node.status?.allocatable, ...kubelets.allocatable.get(offering.instanceType) };
    const host = new NodeInfo({ ...node, status: { allocatable } });
    if (!host.hasRoomFor('', info)) return false;
    const daemons = api
      .all('DaemonSet')
      .map(({ spec }) => spec?.template?.spec ?? {})
      .filter((spec) => matchesNodeAffinity(spec, node));
    const loads = [...this.defects]
      .filter((defect) => defect.load && hasDefect(defect, offering))
      .map(({ load }) => ({ containers: [{ resources: { requests: load } }] }));
    for (const [index, spec] of [...daemons, ...loads].entries()) {
      const pod = {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: '' },
        spec: withPodDefaults(api, undefined, spec),
      };
      host.add(String(index), { pod, info: scheduler.cache.infos.of(pod) });
    }
    return host.hasRoomFor('', info);
  }
}

function selects({ spec }: PodInfo, node: NodeObject): boolean {
  return matchesNodeAffinity(spec, node) && untoleratedTaints(spec, node).length === 0;
}

function amountOf(capacity: Resources | undefined, resource: string): number {
  return resource === NODE_COUNT ? 1 : (capacity?.[resource] ?? 0);
}
