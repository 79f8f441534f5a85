/** Nodes and NodeClaim objects that no stored claim accounts for. */

import { FINALIZER, LABEL, TAG } from '../../apis/kubernetes/names.ts';
import { deploymentTags } from '../../decide/launch/tags.ts';
import { instanceOfObject } from '../../model/cluster/claim-status.ts';
import type { LiveNode } from '../../model/cluster/model.ts';
import { ownPoolOf } from '../../model/cluster/pool-provider.ts';
import type { Instance } from '../../model/ec2.ts';
import type { Context } from '../../ports/context.ts';
import { adopt } from '../../providers/claims/adopt.ts';
import { isOwnClaimObject, removeClaimObject } from '../../providers/claims/claim-objects.ts';
import { requestDeletion } from '../../providers/claims/deletion.ts';
import { isAlive, machineOf } from '../../providers/claims/machine.ts';
import { editNode } from '../../providers/kube/node-edits.ts';
import { readNode } from '../../providers/kube/reads.ts';
import { readClaim } from '../../store/claims.ts';
import { recordLaunch } from './launched.ts';

const LOST = { reason: 'ClaimMissing', message: 'The instance had a Node and no stored claim.' };

/** Gives the name of the claim that the Node has afterwards, if it is this deployment's at all. */
export async function claimStrayNode(
  context: Context,
  nodeName: string,
  instanceId: string,
): Promise<string | undefined> {
  const { kube, fleet, tables } = context;
  const node = await readNode(kube, nodeName, instanceId);
  const instance = node && (await fleet.describeInstance(instanceId));
  if (!node || (instance && !isOurs(context, instance))) return undefined;
  if (!instance || !isAlive(instance)) {
    // Its claim is gone, or was lost. The cloud controller deletes the Node, and only the finalizer is in the way.
    const isHeld = node.deletedAt !== undefined && node.finalizers.includes(FINALIZER.termination);
    if (isHeld && !(await isForeign(context, node))) await editNode(kube, node, { finalizer: false });
    return undefined;
  }
  const tagged = instance.tags[TAG.nodeClaim];
  const claim = tagged === undefined ? undefined : await readClaim(tables, tagged);
  if (claim && !claim.instance) await recordLaunch(context, claim, machineOf(instance));
  if (claim && (claim.instance?.id ?? instanceId) === instanceId) return claim.name;

  const name = tagged !== undefined && !claim ? tagged : `${instance.tags[TAG.nodePool]?.slice(0, 40)}-${instanceId}`;
  const adopted = await adopt(context, { name, instance, node, ...LOST });
  if (adopted && claim && adopted.registeredAt === undefined) {
    await requestDeletion(context, name, {
      reason: 'DuplicateInstance',
      message: `${claim.name} has another instance.`,
    });
  }
  return name;
}

/** Removes a NodeClaim that has no stored claim. One whose instance runs is kept, for its spec at adoption. */
export async function dropStrayClaimObject(context: Context, name: string): Promise<void> {
  const object = await context.kube.get({ kind: 'NodeClaim', name });
  if (!object || !isOwnClaimObject(object, context.settings.deploymentId)) return;
  const instanceId = instanceOfObject(object);
  const instance = instanceId === undefined ? undefined : await context.fleet.describeInstance(instanceId);
  if (!instance || !isAlive(instance)) await removeClaimObject(context, name);
}

/** Another provider uses the same finalizer, and EC2 may not show tenon its instances. */
async function isForeign({ kube }: Context, node: LiveNode): Promise<boolean> {
  const name = node.labels[LABEL.nodePool];
  if (name === undefined) return false;
  const pool = await kube.get({ kind: 'NodePool', name });
  return ownPoolOf({ nodePools: pool ? [pool] : [] }, node) === undefined;
}

function isOurs({ settings }: Context, { tags }: Instance): boolean {
  return Object.entries(deploymentTags(settings)).every(([key, value]) => tags[key] === value);
}
