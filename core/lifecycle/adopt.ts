/** Gives a claim to an instance that has a Node and none, as after the loss of a table. Lost state ends no machine. */

import type { Context } from '../context.ts';
import { ANNOTATION, LABEL, TAG } from '../kubernetes/names.ts';
import { parseResources } from '../kubernetes/resources.ts';
import { loadResolvedClass } from '../launch/class-store.ts';
import type { LiveNode } from '../live/reads.ts';
import { HASH_VERSION } from '../manifests/hashes.ts';
import { type NodeClaim, readNodeClaim } from '../manifests/node-claim.ts';
import { type NodePool, readNodePool } from '../manifests/node-pool.ts';
import type { Instance } from '../ports/fleet.ts';
import { poolAnnotations } from '../provisioning/new-claim.ts';
import type { Cause, Claim, ClaimSpec } from '../state/claim.ts';
import { saveClaim } from '../state/claims.ts';
import { readMemory } from '../state/memory.ts';
import { describeMachine, machineOf, typesNamed } from './machine.ts';

/** Labels that belong to the Node alone. */
const NODE_ONLY: readonly string[] = [
  LABEL.hostname,
  LABEL.registered,
  LABEL.initialized,
  LABEL.doNotSyncTaints,
  LABEL.excludeFromLoadBalancers,
];

export interface Adoption extends Cause {
  readonly name: string;
  readonly instance: Instance;
  readonly node: LiveNode;
}

/** Undefined if the name or the instance has a claim by now. */
export async function adopt(
  context: Context,
  { name, instance, node, reason, message }: Adoption,
): Promise<Claim | undefined> {
  const { kube, tables, clock, log } = context;
  const nodePool = instance.tags[TAG.nodePool] ?? '';
  const nodeClass = instance.tags[TAG.nodeClass] ?? '';
  const [rawObject, rawPool, resolved, memory] = await Promise.all([
    kube.get({ kind: 'NodeClaim', name }),
    kube.get({ kind: 'NodePool', name: nodePool }),
    loadResolvedClass(context, nodeClass),
    readMemory(tables, clock.now()),
  ]);
  const [objectReading, poolReading] = [readNodeClaim(rawObject), readNodePool(rawPool)];
  const object = objectReading.ok ? objectReading.value : undefined;
  const pool = poolReading.ok ? poolReading.value : undefined;
  const types = resolved ? await typesNamed(context, [instance.instanceType], { resolved, memory }) : [];
  const ownLabels = Object.entries({ ...node.labels, ...object?.metadata.labels }).filter(
    ([key]) => !NODE_ONLY.includes(key),
  );
  const labels = { ...Object.fromEntries(ownLabels), [LABEL.nodePool]: nodePool, [LABEL.nodeClass]: nodeClass };
  const since = (label: string) => (node.labels[label] === 'true' ? node.createdAt : undefined);
  const claim: Claim = {
    name,
    revision: 0,
    nonce: instance.id,
    nodePool,
    nodeClass,
    createdAt: Date.parse(object?.metadata.creationTimestamp ?? '') || instance.launchedAt,
    updatedAt: clock.now(),
    annotations: annotationsOf({ ...node.annotations, ...object?.metadata.annotations }, pool, resolved?.hash),
    spec: specOf(object, pool),
    planned: [],
    replaces: [],
    ...describeMachine(machineOf(instance), types, { labels, charge: node.capacity }),
    nodeName: node.name,
    registeredAt: since(LABEL.registered),
    initializedAt: since(LABEL.initialized),
    openedAt: since(LABEL.initialized),
  };
  const saved = await saveClaim(context, { claim, audit: { event: 'Adopted', reason, message } });
  if (saved) log.info('adopted nodeclaim', { NodeClaim: name, Node: node.name, 'instance-id': instance.id });
  return saved;
}

/** Without its own object, the best guess is the pool's template. With neither, it never expires. */
function specOf(object: NodeClaim | undefined, pool: NodePool | undefined): ClaimSpec {
  const {
    requirements = [],
    taints = [],
    startupTaints = [],
    expireAfter = 'Never',
    terminationGracePeriod,
  } = object?.spec ?? pool?.spec.template.spec ?? {};
  const requests = parseResources(object?.spec.resources?.requests);
  return { requirements, taints, startupTaints, expireAfter, terminationGracePeriod, requests };
}

/** A hash of another version says nothing, so the node is taken to match its pool and class as they are now. */
function annotationsOf(
  found: Readonly<Record<string, string>>,
  pool: NodePool | undefined,
  classHash: string | undefined,
): Record<string, string> {
  const annotations = Object.fromEntries(Object.entries(found).filter(([key]) => HASH_KEYS.includes(key)));
  const isOurs = (version: string) => found[version] === HASH_VERSION;
  const classHashes = classHash && {
    [ANNOTATION.nodeClassHash]: classHash,
    [ANNOTATION.nodeClassHashVersion]: HASH_VERSION,
  };
  return {
    ...annotations,
    ...(pool && !isOurs(ANNOTATION.nodePoolHashVersion) && poolAnnotations(pool)),
    ...(!isOurs(ANNOTATION.nodeClassHashVersion) && classHashes),
  };
}

const HASH_KEYS: readonly string[] = [
  ANNOTATION.nodePoolHash,
  ANNOTATION.nodePoolHashVersion,
  ANNOTATION.nodeClassHash,
  ANNOTATION.nodeClassHashVersion,
];
