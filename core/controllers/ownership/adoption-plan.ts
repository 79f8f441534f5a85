/** Works out what becomes of each of Karpenter's NodeClaims and instances. It only reads. */

import { isTrue } from '../../apis/kubernetes/conditions.ts';
import { ANNOTATION, TAG } from '../../apis/kubernetes/names.ts';
import type { KubeObject } from '../../apis/kubernetes/objects.ts';
import { compareText } from '../../base/collections.ts';
import { driftOf } from '../../decide/disruption/drift.ts';
import type { Claim } from '../../model/claim.ts';
import { instanceOfObject } from '../../model/cluster/claim-status.ts';
import type { LiveNode } from '../../model/cluster/model.ts';
import { otherProviderOf } from '../../model/cluster/pool-provider.ts';
import type { Instance } from '../../model/ec2.ts';
import type { Facts } from '../../model/facts.ts';
import type { Pool } from '../../model/plan.ts';
import type { Context } from '../../ports/context.ts';
import { draftClaim, recordedDrift } from '../../providers/claims/adopt.ts';
import { isOwnClaimObject } from '../../providers/claims/claim-objects.ts';
import { deletionChange } from '../../providers/claims/deletion.ts';
import { isAlive } from '../../providers/claims/machine.ts';
import { LISTING_LAG_MS } from '../lifecycle/launched.ts';
import { collectable, type Inventory, takeInventory } from './karpenter.ts';

export type Step = { readonly name: string; readonly note: string; readonly node?: LiveNode } & (
  | { readonly kind: 'adopt'; readonly instance: Instance; readonly claim: Claim; readonly wouldDrift: boolean }
  /** An instance with no NodeClaim. Once it is tagged, the sweep deals with it. */
  | { readonly kind: 'tag'; readonly instance: Instance }
  /** `drop` deletes a NodeClaim that has no machine, and `wait` is for one of which that is not yet known. */
  | { readonly kind: 'drop' | 'leave' | 'wait' }
);

interface Site extends Inventory {
  readonly context: Context;
  readonly facts: Facts;
  readonly pools: readonly Pool[];
  readonly stored: ReadonlyMap<string, Claim>;
}

/**
 * With `hasOwnClaims`, what tenon still manages needs no step. Without, a stored claim is from an adoption that was cut
 * off, perhaps before its other steps.
 */
export async function planAdoption(
  context: Context,
  facts: Facts,
  pools: readonly Pool[],
  { hasOwnClaims = facts.mode === 'active' } = {},
): Promise<Step[]> {
  const { clusterName } = context.settings;
  const stored = new Map(facts.claims.map((claim) => [claim.name, claim]));
  const site = { ...(await takeInventory(context)), context, facts, pools, stored };
  const steps: Step[] = [];
  for (const object of site.objects) {
    if (!hasOwnClaims || !isManaged(site, object)) steps.push(await stepFor(site, object));
  }
  for (const instance of collectable(site, clusterName).filter(({ tags }) => !tags[TAG.deployment])) {
    const note = 'it has no NodeClaim: it gets one if it has a Node, and is terminated if it never joins';
    steps.push({ kind: 'tag', name: instance.id, note, instance, node: site.nodes.get(instance.id) });
  }
  return steps.sort((a, b) => compareText(a.name, b.name));
}

/** Karpenter launches an instance of its own for a NodeClaim of tenon's that has none yet. */
function isManaged({ context, instances }: Site, object: KubeObject): boolean {
  const { deploymentId } = context.settings;
  const instance = instances.get(instanceOfObject(object));
  return isOwnClaimObject(object, deploymentId) && (!instance || instance.tags[TAG.deployment] !== undefined);
}

async function stepFor(site: Site, object: KubeObject): Promise<Step> {
  const { name, annotations } = object.metadata;
  const { deploymentId } = site.context.settings;
  const id = instanceOfObject(object);
  const [instance, node] = [site.instances.get(id), site.nodes.get(id)];
  const owner = instance?.tags[TAG.deployment] ?? annotations?.[ANNOTATION.deployment] ?? deploymentId;
  const provider = otherProviderOf(object);
  if (provider) return { kind: 'leave', name, node, note: `it belongs to ${provider}` };
  if (owner !== deploymentId) return { kind: 'leave', name, node, note: `it belongs to tenon deployment ${owner}` };
  if (id === undefined) return { kind: 'drop', name, note: 'it was never launched; its pods are planned afresh' };
  if (instance && isAlive(instance)) return adoptionOf(site, object, instance, node);
  return { name, node, ...(await fateWithoutInstance(site, object, id, node)) };
}

async function fateWithoutInstance(
  { context, facts }: Site,
  { metadata }: KubeObject,
  id: string,
  node: LiveNode | undefined,
): Promise<{ kind: 'drop' | 'leave' | 'wait'; note: string }> {
  const found = await context.fleet.describeInstance(id);
  if (found && isAlive(found)) {
    const tags = `kubernetes.io/cluster/${facts.settings.clusterName}=owned and ${TAG.nodePool}`;
    return { kind: 'leave', note: `tenon may not terminate ${id}, which does not have both ${tags}` };
  }
  if (!found && facts.now - Date.parse(metadata.creationTimestamp ?? '') < LISTING_LAG_MS) {
    return { kind: 'wait', note: `EC2 does not list ${id} yet` };
  }
  if (!found && isTrue(node?.conditions, 'Ready')) {
    return { kind: 'leave', note: `its Node is Ready, but this account and region have no instance ${id}` };
  }
  return { kind: 'drop', note: `${id} has been terminated` };
}

async function adoptionOf(site: Site, object: KubeObject, instance: Instance, node?: LiveNode): Promise<Step> {
  const { facts, pools } = site;
  const { name } = object.metadata;
  const stored = site.stored.get(name);
  const claim = stored ?? withDeletion(await draftFor(site, object, instance, node), object, node, facts.now);
  const pool = pools.find(({ manifest }) => manifest.metadata.name === claim.nodePool);
  const drift = pool && !claim.deletion ? driftOf(claim, pool, facts) : undefined;
  const wouldDrift = drift !== undefined && !stored?.drift && recordedDrift(object) === undefined;
  const marked = { ...claim, drift: drift && { ...drift, since: facts.now } };
  return { kind: 'adopt', name, node, instance, claim: stored ?? marked, wouldDrift, note: noteOn(marked, wouldDrift) };
}

function draftFor(site: Site, rawObject: KubeObject, instance: Instance, node?: LiveNode): Promise<Claim> {
  const { snapshot, classes, memory } = site.facts;
  const rawPool = snapshot.cluster.nodePools.find(({ metadata }) => metadata.name === instance.tags[TAG.nodePool]);
  const resolved = classes.get(instance.tags[TAG.nodeClass] ?? '');
  const { name } = rawObject.metadata;
  return draftClaim(site.context, { name, instance, node, rawObject, rawPool, resolved, memory });
}

/** A drain that Karpenter began goes on, to the deadline that Karpenter gave it. */
function withDeletion(claim: Claim, { metadata }: KubeObject, node: LiveNode | undefined, now: number): Claim {
  if (!metadata.deletionTimestamp && node?.deletedAt === undefined) return claim;
  const cause = { reason: 'NodeClaimDeleted', message: 'It was being deleted when tenon adopted it.' };
  const deletion = deletionChange(claim, cause, now)?.set?.deletion;
  const deadline = Date.parse(metadata.annotations?.[ANNOTATION.terminationTimestamp] ?? '') || deletion?.deadline;
  return { ...claim, deletion: deletion && { ...deletion, deadline } };
}

function noteOn({ deletion, drift, initializedAt }: Claim, wouldDrift: boolean): string {
  if (deletion) return 'it is being deleted; tenon finishes the drain';
  if (drift) return `${wouldDrift ? 'it would drift' : 'it has drifted already'}. ${drift.message}`;
  return initializedAt === undefined ? 'it is starting; tenon sees it through' : '';
}
