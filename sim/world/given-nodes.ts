/** Nodes from files. One that a NodePool's label marks as managed gets a running instance of this deployment. */

import { ANNOTATION, FINALIZER, LABEL, LABEL_ALIASES, TAG } from '../../core/apis/kubernetes/names.ts';
import { formatResources } from '../../core/apis/kubernetes/resources.ts';
import { formatTime } from '../../core/base/time.ts';
import { imageFor } from '../../core/decide/instance-types/image-family.ts';
import { deploymentTags } from '../../core/decide/launch/tags.ts';
import { zonesOf } from '../../core/model/catalog.ts';
import { ownPoolOf } from '../../core/model/cluster/pool-provider.ts';
import type { ResolvedClass } from '../../core/model/resolved-class.ts';
import type { Settings } from '../../core/model/settings.ts';
import type { Machines } from '../cloud/machines.ts';
import type { FakeMarket } from '../cloud/market.ts';
import type { ApiServer } from '../cluster/api-server.ts';
import type { Hardware } from '../cluster/hardware.ts';
import { instanceIdOf } from '../cluster/kubelets.ts';
import type { NodeObject } from '../cluster/objects.ts';
import { fieldAt } from '../cluster/patches.ts';

export interface NodeSite {
  readonly api: ApiServer;
  readonly market: FakeMarket;
  readonly machines: Machines;
  readonly hardware: Hardware;
  readonly settings: Settings;
  readonly classes: ReadonlyMap<string, ResolvedClass>;
  /** When the nodes were launched. */
  readonly since: number;
}

/** Fills in what the file leaves out: readiness and, for a managed node, the instance and all that follows from it. */
export function completeNode(given: NodeObject, site: NodeSite): NodeObject {
  const { name, labels } = given.metadata;
  const ready = { type: 'Ready', status: 'True', lastTransitionTime: formatTime(site.since) } as const;
  const conditions = given.status?.conditions ?? [];
  const node = {
    ...given,
    metadata: { ...given.metadata, labels: { [LABEL.hostname]: name, ...labels }, ownerReferences: undefined },
    status: {
      ...given.status,
      conditions: conditions.some(({ type }) => type === 'Ready') ? conditions : [...conditions, ready],
    },
  };
  const isManaged = ownPoolOf({ nodePools: site.api.all('NodePool') }, { labels: labels ?? {} });
  return withOlderLabels(isManaged ? withInstance(node, site) : node);
}

/** A real node has its labels under their older names too, and volumes often select by those. */
function withOlderLabels(node: NodeObject): NodeObject {
  const { labels = {} } = node.metadata;
  const older = [...LABEL_ALIASES].flatMap(([alias, key]) => (labels[key] ? [[alias, labels[key]]] : []));
  return { ...node, metadata: { ...node.metadata, labels: { ...Object.fromEntries(older), ...labels } } };
}

function withInstance(
  node: NodeObject,
  { api, market, machines, hardware, settings, classes, since }: NodeSite,
): NodeObject {
  const given = node.metadata.labels ?? {};
  const {
    [LABEL.nodePool]: nodePool = '',
    [LABEL.instanceType]: instanceType = '',
    [LABEL.zone]: zone = zonesOf(market.catalog)[0] ?? '',
    [LABEL.capacityType]: capacityType = 'on-demand',
  } = given;
  const pool = api.get('NodePool', nodePool);
  const nodeClass = given[LABEL.nodeClass] ?? String(fieldAt(pool, 'spec.template.spec.nodeClassRef.name') ?? '');
  const tags = { ...deploymentTags(settings), [TAG.nodePool]: nodePool, [TAG.nodeClass]: nodeClass };
  const type = hardware.of(instanceType, tags);
  const labels = {
    ...type?.labels,
    ...Object(fieldAt(pool, 'spec.template.metadata.labels')),
    [LABEL.zone]: zone,
    [LABEL.capacityType]: capacityType,
    [LABEL.nodeClass]: nodeClass,
    [LABEL.registered]: 'true',
    [LABEL.initialized]: 'true',
    ...given,
  };
  const resolution = classes.get(nodeClass)?.resolution;
  const spot = capacityType === 'spot';
  const { id } = machines.add({
    id: instanceIdOf(node),
    instanceType,
    zone,
    spot,
    tags,
    state: 'running',
    launchedAt: since,
    price: market.priceOf({ instanceType, zone, spot }) ?? 0,
    imageId: imageFor(resolution?.images ?? [], labels)?.id ?? 'ami-unknown',
    subnetId: resolution?.subnets.find((subnet) => subnet.zone === zone)?.id,
    securityGroupIds: resolution?.securityGroups.map((group) => group.id) ?? [],
    instanceProfile: resolution?.instanceProfile,
    reservationId: given[LABEL.reservationId],
    reservationsOnly: capacityType === 'reserved',
  });
  const { capacity = type && formatResources(type.capacity), allocatable = type && formatResources(type.allocatable) } =
    node.status ?? {};
  // A class's hash covers the certificate of the node's real cluster, so here it would read as drift.
  const { [ANNOTATION.nodeClassHash]: _, ...annotations } = node.metadata.annotations ?? {};
  return {
    ...node,
    metadata: { finalizers: [FINALIZER.termination], ...node.metadata, labels, annotations },
    spec: { ...node.spec, providerID: `aws:///${zone}/${id}` },
    status: { ...node.status, capacity, allocatable },
  };
}
