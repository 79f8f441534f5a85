/** The facts that a forecast starts from: a cluster that has been left alone, with a claim for each managed Node. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import { addResources, type Resources } from '../../apis/kubernetes/resources.ts';
import { type NodeClass, readNodeClass } from '../../apis/manifests/node-class.ts';
import { readNodePool } from '../../apis/manifests/node-pool.ts';
import { memo } from '../../base/memo.ts';
import { durationOrNever } from '../../base/time.ts';
import type { Catalog } from '../../model/catalog.ts';
import { type Cause, type Claim, isLeaving } from '../../model/claim.ts';
import type { Cluster, Node } from '../../model/cluster/model.ts';
import { ownPoolOf } from '../../model/cluster/pool-provider.ts';
import type { DisruptionFacts, Facts } from '../../model/facts.ts';
import { NOTHING_REMEMBERED } from '../../model/memory.ts';
import type { Pool } from '../../model/plan.ts';
import type { Resolution, ResolvedClass } from '../../model/resolved-class.ts';
import type { Settings } from '../../model/settings.ts';
import { priceOf, purchaseOf } from '../instance-types/price.ts';
import { type ClusterView, viewCluster } from '../provisioning/cluster-view.ts';
import { chargeOf } from '../scheduling/limits.ts';

/** A forecast's clock stands still, so every node counts as having been quiet since then: no `consolidateAfter` waits. */
const LONG_AGO = 0;

export const ALREADY_LEAVING: Cause = { reason: 'NodeDeleted', message: 'It was being removed already.' };

/** What is known of a cluster without a deployment to ask. */
export interface FactSources {
  readonly cluster: Cluster;
  readonly catalog: Catalog;
  readonly settings: Settings;
  readonly resolutionOf: (nodeClass: NodeClass) => Resolution;
}

const poolSpecs = new WeakMap<Cluster['nodePools'], Map<string, Partial<Claim['spec']>>>();

/** The facts of a new deployment: it has no claims, knows of no shortage, and has learned no node's size. */
export function factsFrom({ cluster, catalog, settings, resolutionOf }: FactSources, now: number): Facts {
  return {
    now,
    settings,
    catalog,
    mode: 'active',
    epoch: { revision: 0, refilledAt: now, urgentRefilledAt: now },
    snapshot: { cluster, key: '', currentAt: now },
    claims: [],
    usage: new Map(),
    classes: assumedClasses(cluster, resolutionOf),
    memory: NOTHING_REMEMBERED,
  };
}

/** None has a `Ready` condition: its pools can launch, but no node drifts from images or subnets that are guesses. */
export function assumedClasses(
  cluster: Cluster,
  resolutionOf: FactSources['resolutionOf'],
): Map<string, ResolvedClass> {
  const valid = cluster.nodeClasses.map(readNodeClass).flatMap((reading) => (reading.ok ? [reading.value] : []));
  const access = { name: '', endpoint: '', certificateAuthority: '', version: '' };
  return new Map(
    valid.map((nodeClass) => {
      const { name, uid = name, generation = 0 } = nodeClass.metadata;
      const resolution = { ...resolutionOf(nodeClass), conditions: [] };
      return [name, { name, uid, generation, deleting: false, nodeClass, resolution, access, hash: '', resolvedAt: 0 }];
    }),
  );
}

/**
 * The facts as they would be with tenon in charge and nothing under way but removals. A Node without a claim gets one,
 * as adoption would give it. Claims without a Node and pods without their Node are left out.
 */
export function startingFacts(given: Facts): DisruptionFacts {
  const { now, snapshot } = given;
  const { cluster } = snapshot;
  const view = viewCluster(given);
  const pairs = cluster.nodes.map((node) => {
    const claim = startingClaim(node, given, view);
    return { claim, node: { ...node, instanceId: claim?.instance?.id, lastPodEventAt: undefined } };
  });
  const names = new Set(cluster.nodes.map(({ name }) => name));
  const pods = cluster.pods.filter(({ nodeName }) => nodeName === undefined || names.has(nodeName));
  const facts: DisruptionFacts = {
    ...given,
    mode: 'active',
    snapshot: { ...snapshot, cluster: { ...cluster, nodes: pairs.map(({ node }) => node), pods }, currentAt: now },
    moves: [],
    lastSearch: { revision: 0, at: LONG_AGO, cursor: 0 },
  };
  return withClaims(
    facts,
    pairs.flatMap(({ claim }) => claim ?? []),
  );
}

/** Another owner's Node gets a claim only if it is leaving, as its pods will then need a place whoever evicts them. */
function startingClaim(node: Node, facts: Facts, view: ClusterView): Claim | undefined {
  const stored = view.claimOf.get(node.name);
  const isGoing = view.leaving.has(node.name);
  if (!stored && !isGoing && !ownPoolOf(facts.snapshot.cluster, node)) return undefined;
  const claim = stored
    ? {
        ...stored,
        ...progressOf(node),
        name: node.name,
        planned: [],
        replaces: [],
        move: undefined,
        setback: undefined,
      }
    : claimFor(node, facts, view.pools);
  return isGoing ? deleted(claim, ALREADY_LEAVING, facts.now) : claim;
}

/** It is named after its Node. Its instance's image, subnet and security groups are not known. */
export function claimFor(node: Node, { snapshot: { cluster }, now }: Facts, pools: readonly Pool[]): Claim {
  const { name, labels, annotations } = node;
  const nodePool = ownPoolOf(cluster, node) ?? '';
  const purchase = purchaseOf(labels);
  const { instanceType = '', zone = '', capacityType } = purchase;
  const instanceTypes = pools.find(({ manifest }) => manifest.metadata.name === nodePool)?.instanceTypes;
  const { capacity, allocatable } = instanceTypes?.find((type) => type.name === instanceType) ?? node;
  const price = priceOf(purchase, { instanceTypes })?.perHour;
  const createdAt = node.createdAt || now;
  const blank = { requirements: [], taints: [], startupTaints: [], expireAfter: 'Never', requests: {} };
  return {
    name,
    revision: 0,
    nonce: '',
    nodePool,
    nodeClass: labels[LABEL.nodeClass] ?? '',
    createdAt,
    updatedAt: now,
    labels,
    annotations,
    spec: { ...blank, ...specsOf(cluster).get(nodePool) },
    planned: [],
    replaces: [],
    charge: nodePool ? chargeOf([{ capacity }], price ?? 0) : {},
    instance: {
      id: `instance-of-${name}`,
      instanceType,
      zone,
      capacityType: capacityType === 'spot' || capacityType === 'reserved' ? capacityType : 'on-demand',
      price,
      imageId: '',
      securityGroupIds: [],
      reservationId: labels[LABEL.reservationId],
      launchedAt: createdAt,
      capacity,
      allocatable,
    },
    nodeName: name,
    ...progressOf(node),
  };
}

function progressOf({ labels }: Node): Pick<Claim, 'registeredAt' | 'initializedAt' | 'openedAt'> {
  const since = (label: string) => (labels[label] === 'true' ? LONG_AGO : undefined);
  const initializedAt = since(LABEL.initialized);
  return { registeredAt: since(LABEL.registered), initializedAt, openedAt: initializedAt };
}

/** By pool, usable or not. */
function specsOf({ nodePools }: Cluster): Map<string, Partial<Claim['spec']>> {
  return memo(poolSpecs, nodePools, () => {
    const valid = nodePools.map(readNodePool).flatMap((reading) => (reading.ok ? [reading.value] : []));
    return new Map(valid.map(({ metadata, spec }) => [metadata.name, spec.template.spec]));
  });
}

/** Its `terminationGracePeriod` starts now, unless it had started before. */
export function deleted(claim: Claim, cause: Cause, now: number): Claim {
  const deadline = now + durationOrNever(claim.spec.terminationGracePeriod);
  const deletion = { ...cause, at: now, deadline: Number.isFinite(deadline) ? deadline : undefined };
  return { ...claim, move: undefined, deletion: claim.deletion ?? deletion };
}

/** With the limit counters that follow from them. */
export function withClaims(facts: DisruptionFacts, claims: readonly Claim[]): DisruptionFacts {
  const usage = new Map<string, Resources>();
  for (const claim of claims) {
    if (!isLeaving(claim)) usage.set(claim.nodePool, addResources(usage.get(claim.nodePool) ?? {}, claim.charge));
  }
  return { ...facts, claims, usage };
}
