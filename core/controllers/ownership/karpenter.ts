/** What Karpenter has, and looks at, in the cluster and in EC2. */

import { ANNOTATION, TAG } from '../../apis/kubernetes/names.ts';
import type { KubeObject } from '../../apis/kubernetes/objects.ts';
import { HASH_VERSION } from '../../apis/manifests/hashes.ts';
import { ownedTag } from '../../decide/launch/tags.ts';
import { isRunning, signsIn } from '../../decide/ownership/karpenter-signs.ts';
import { instanceOfObject } from '../../model/cluster/claim-status.ts';
import type { KarpenterSign, LiveNode } from '../../model/cluster/model.ts';
import { isOwnPool } from '../../model/cluster/pool-provider.ts';
import { reduceKarpenterDeployment, reduceKarpenterLease } from '../../model/cluster/reduce-karpenter.ts';
import { reduceBoundPod } from '../../model/cluster/reduce-pod.ts';
import { selectionOf } from '../../model/cluster/watched.ts';
import type { Instance } from '../../model/ec2.ts';
import type { Context } from '../../ports/context.ts';
import type { Kube } from '../../ports/kube.ts';
import { isAlive } from '../../providers/claims/machine.ts';
import { listAll, liveNode } from '../../providers/kube/reads.ts';

export interface Inventory {
  readonly objects: readonly KubeObject[];
  /** By instance ID, as are the instances. */
  readonly nodes: ReadonlyMap<string | undefined, LiveNode>;
  /** Those with the tags under which the functions' roles may terminate them. */
  readonly instances: ReadonlyMap<string | undefined, Instance>;
}

export async function takeInventory({ kube, fleet, settings }: Context): Promise<Inventory> {
  const [objects, nodes, owned] = await Promise.all([
    listAll(kube, { kind: 'NodeClaim' }),
    listAll(kube, { kind: 'Node' }),
    fleet.listInstances(ownedTag(settings.clusterName)),
  ]);
  return {
    objects,
    nodes: new Map(nodes.map(liveNode).flatMap((node) => (node.instanceId ? [[node.instanceId, node]] : []))),
    instances: new Map(owned.filter(({ tags }) => tags[TAG.nodePool]).map((instance) => [instance.id, instance])),
  };
}

/** What Karpenter's collector terminates, without a drain: its three tags, and no NodeClaim. */
export function collectable({ objects, instances }: Inventory, clusterName: string): Instance[] {
  const claimed = new Set(objects.map(instanceOfObject));
  return [...instances.values()]
    .filter(({ id, tags }) => !claimed.has(id) && tags[TAG.nodeClass] && tags[TAG.clusterName] === clusterName)
    .filter(isAlive);
}

/** Asks the API server itself. */
export async function findRunningKarpenter({ kube, clock }: Context): Promise<KarpenterSign | undefined> {
  return (await readSigns(kube)).find((sign) => isRunning(sign, clock.now()));
}

/**
 * Karpenter gives NodeClaims its own hashes only when their pool or class lacks its hash version. Were that left in
 * place, a Karpenter that came back would never notice drift on the nodes that tenon has stamped.
 */
export async function forgetKarpenterHashes(kube: Kube): Promise<void> {
  const kinds = [
    ['NodePool', ANNOTATION.nodePoolHash, ANNOTATION.nodePoolHashVersion],
    ['EC2NodeClass', ANNOTATION.nodeClassHash, ANNOTATION.nodeClassHashVersion],
  ] as const;
  for (const [kind, hash, version] of kinds) {
    for (const object of await listAll(kube, { kind })) {
      const { name, annotations = {} } = object.metadata;
      if ((annotations[version] ?? HASH_VERSION) === HASH_VERSION) continue;
      if (kind === 'NodePool' && !isOwnPool(object)) continue;
      await kube.patch({ kind, name }, { metadata: { annotations: { [hash]: null, [version]: null } } });
    }
  }
}

/** Karpenter's Deployments, leases and ready pods, from the API server itself. */
export async function readSigns(kube: Kube): Promise<KarpenterSign[]> {
  const [deployments, leases, pods] = await Promise.all([
    listAll(kube, selectionOf('Deployment')),
    listAll(kube, selectionOf('Lease')),
    listAll(kube, { ...selectionOf('Deployment'), kind: 'Pod' }),
  ]);
  const found = [...deployments.map(reduceKarpenterDeployment), ...leases.map(reduceKarpenterLease)];
  return signsIn({ karpenterSigns: found.filter((sign) => sign !== undefined), pods: pods.map(reduceBoundPod) });
}
