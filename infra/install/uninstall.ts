/** Lets go of a cluster. Nodes keep running, and CRDs and manifests stay. Safe to repeat. */

import type { Kind } from '../../core/apis/kubernetes/kinds.ts';
import { ANNOTATION, FINALIZER, LABEL, TAINT } from '../../core/apis/kubernetes/names.ts';
import type { KubeObject, Taint } from '../../core/apis/kubernetes/objects.ts';
import { surgeUndoing } from '../../core/controllers/disrupt/surge.ts';
import { otherProviderOf } from '../../core/model/cluster/pool-provider.ts';
import type { Kube } from '../../core/ports/kube.ts';
import { listAll } from '../../core/providers/kube/reads.ts';
import { buildAccess, type Change, nameOf } from './install.ts';

const MAX_PATCH_ATTEMPTS = 5;

/** Gives the patch that releases an object, or undefined if nothing holds it. */
type Release = (object: KubeObject) => { readonly metadata: object; readonly spec?: object } | undefined;

export async function* uninstall(kube: Kube): AsyncGenerator<Change> {
  // Access goes first, so a function that is still running cannot put back what is released below.
  for (const object of buildAccess({ surge: true }).toReversed()) {
    const ref = { kind: object.kind, name: object.metadata.name };
    if (!(await kube.get(ref))) continue;
    await kube.delete(ref);
    yield { object: nameOf(object), outcome: 'deleted' };
  }

  const surged = await listAll(kube, { kind: 'Deployment', labelSelector: LABEL.surge });
  yield* releaseEach(kube, 'Deployment', surged, withoutSurge);

  // Karpenter uses the same finalizers, so whatever its claims cover is left as it is.
  const claims = await listAll(kube, { kind: 'NodeClaim' });
  const foreign = claims.filter((claim) => !isMirroredByTenon(claim));
  const foreignMachines = new Set(foreign.map(({ status }) => providerIdIn(status)));

  // Nodes go before claims: a claim that is being deleted vanishes on release, and would take a Node that it still owns.
  const releaseNode: Release = (node) => nodePatch(node, foreignMachines.has(providerIdIn(node.spec) ?? ''));
  yield* releaseEach(kube, 'Node', await listAll(kube, { kind: 'Node' }), releaseNode);
  yield* releaseEach(kube, 'NodeClaim', claims.filter(isMirroredByTenon), withoutFinalizer(FINALIZER.termination));
  if (foreign.some((claim) => !otherProviderOf(claim))) return;
  yield* releaseEach(
    kube,
    'EC2NodeClass',
    await listAll(kube, { kind: 'EC2NodeClass' }),
    withoutFinalizer(FINALIZER.nodeClass),
  );
}

function isMirroredByTenon(claim: KubeObject): boolean {
  return claim.metadata.annotations?.[ANNOTATION.deployment] !== undefined;
}

function providerIdIn(part: unknown): string | undefined {
  return (part as { providerID?: string } | undefined)?.providerID;
}

function withoutFinalizer(finalizer: string): Release {
  return ({ metadata: { finalizers = [] } }) =>
    finalizers.includes(finalizer)
      ? { metadata: { finalizers: finalizers.filter((name) => name !== finalizer) } }
      : undefined;
}

const withoutSurge: Release = (deployment) =>
  deployment.metadata.labels?.[LABEL.surge] === undefined ? undefined : surgeUndoing(deployment);

function nodePatch(node: KubeObject, isForeign: boolean): ReturnType<Release> {
  const { finalizers = [], ownerReferences = [] } = node.metadata;
  const taints = (node.spec as { taints?: readonly Taint[] } | undefined)?.taints ?? [];
  const kept = {
    taints: taints.filter(({ key }) => !key.startsWith('tenon.sh/') && (isForeign || key !== TAINT.disrupted.key)),
    finalizers: finalizers.filter((name) => isForeign || name !== FINALIZER.termination),
    // Left in place, this would make deleting the NodeClaim CRD delete the Node, and every pod on it.
    owners: ownerReferences.filter(({ kind }) => isForeign || kind !== 'NodeClaim'),
  };
  if (Object.values(kept).flat().length === taints.length + finalizers.length + ownerReferences.length)
    return undefined;
  return { metadata: { finalizers: kept.finalizers, ownerReferences: kept.owners }, spec: { taints: kept.taints } };
}

async function* releaseEach(
  kube: Kube,
  kind: Kind,
  objects: readonly KubeObject[],
  release: Release,
): AsyncGenerator<Change> {
  for (const object of objects.filter(release)) {
    await patchLatest(kube, kind, object, release);
    const wasLeaving = (kind === 'Node' || kind === 'NodeClaim') && object.metadata.deletionTimestamp !== undefined;
    const outcome = wasLeaving ? 'released while being deleted; terminate its instance yourself' : 'released';
    yield { object: nameOf(object), outcome };
  }
}

async function patchLatest(kube: Kube, kind: Kind, listed: KubeObject, release: Release): Promise<void> {
  const ref = { kind, namespace: listed.metadata.namespace, name: listed.metadata.name };
  let object: KubeObject | undefined = listed;
  for (let attempt = 0; attempt < MAX_PATCH_ATTEMPTS; attempt++) {
    const patch = object && release(object);
    if (!object || !patch) return;
    const metadata = { ...patch.metadata, resourceVersion: object.metadata.resourceVersion };
    if ((await kube.patch(ref, { ...patch, metadata })) !== 'conflict') return;
    object = await kube.get(ref);
  }
  throw new Error(`${nameOf(listed)} keeps changing; run the command again`);
}
