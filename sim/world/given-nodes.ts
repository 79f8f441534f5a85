/** Nodes from files. One that a NodePool's label marks as managed gets a running instance of this deployment. */

import { ANNOTATION, FINALIZER, LABEL, TAG } from '../../core/apis/kubernetes/names.ts';
import type { Labels } from '../../core/apis/kubernetes/objects.ts';
import { formatTime } from '../../core/base/time.ts';
import { completeNode } from '../../core/decide/forecast/complete-node.ts';
import { imageFor } from '../../core/decide/instance-types/image-family.ts';
import { deploymentTags } from '../../core/decide/launch/tags.ts';
import { ownPoolOf } from '../../core/model/cluster/pool-provider.ts';
import type { Tags } from '../../core/model/ec2.ts';
import type { ResolvedClass } from '../../core/model/resolved-class.ts';
import type { Settings } from '../../core/model/settings.ts';
import type { Machines } from '../cloud/machines.ts';
import type { FakeMarket } from '../cloud/market.ts';
import type { ApiServer } from '../cluster/api-server.ts';
import type { Hardware } from '../cluster/hardware.ts';
import { instanceIdOf } from '../cluster/kubelets.ts';
import type { NodeObject } from '../cluster/objects.ts';

interface NodeSite {
  readonly api: ApiServer;
  readonly market: FakeMarket;
  readonly machines: Machines;
  readonly hardware: Hardware;
  readonly settings: Settings;
  readonly classes: ReadonlyMap<string, ResolvedClass>;
  /** When the nodes were launched. */
  readonly since: number;
}

/** Completes the Node as `tenon plan` does, and starts its instance if it is managed. */
export function startGivenNode(given: NodeObject, site: NodeSite): NodeObject {
  const { api, market, hardware, settings, since } = site;
  const nodePools = api.all('NodePool');
  const typeOf = (labels: Labels) => hardware.of(labels[LABEL.instanceType] ?? '', tagsOf(labels, settings));
  const node = completeNode(
    { ...given, metadata: { ...given.metadata, ownerReferences: undefined } },
    { nodePools, catalog: market.catalog, typeOf, readySince: formatTime(since) },
  );
  return ownPoolOf({ nodePools }, { labels: node.metadata.labels ?? {} }) ? withInstance(node, site) : node;
}

function tagsOf(labels: Labels, settings: Settings): Tags {
  const { [LABEL.nodePool]: nodePool = '', [LABEL.nodeClass]: nodeClass = '' } = labels;
  return { ...deploymentTags(settings), [TAG.nodePool]: nodePool, [TAG.nodeClass]: nodeClass };
}

function withInstance(node: NodeObject, { market, machines, settings, classes, since }: NodeSite): NodeObject {
  const { labels = {} } = node.metadata;
  const {
    [LABEL.instanceType]: instanceType = '',
    [LABEL.zone]: zone = '',
    [LABEL.capacityType]: capacityType,
  } = labels;
  const resolution = classes.get(labels[LABEL.nodeClass] ?? '')?.resolution;
  const spot = capacityType === 'spot';
  const { id } = machines.add({
    id: instanceIdOf(node),
    instanceType,
    zone,
    spot,
    tags: tagsOf(labels, settings),
    state: 'running',
    launchedAt: since,
    price: market.priceOf({ instanceType, zone, spot }) ?? 0,
    imageId: imageFor(resolution?.images ?? [], labels)?.id ?? 'ami-unknown',
    subnetId: resolution?.subnets.find((subnet) => subnet.zone === zone)?.id,
    securityGroupIds: resolution?.securityGroups.map((group) => group.id) ?? [],
    instanceProfile: resolution?.instanceProfile,
    reservationId: labels[LABEL.reservationId],
    reservationsOnly: capacityType === 'reserved',
  });
  // A class's hash covers the certificate of the node's real cluster, so here it would read as drift.
  const { [ANNOTATION.nodeClassHash]: _, ...annotations } = node.metadata.annotations ?? {};
  return {
    ...node,
    metadata: { finalizers: [FINALIZER.termination], ...node.metadata, annotations },
    spec: { ...node.spec, providerID: `aws:///${zone}/${id}` },
  };
}
