/** Takes a cluster over from Karpenter. Every step may be repeated, and shadow mode ends only after the last. */

import { TAG, TAINT } from '../../apis/kubernetes/names.ts';
import { describeError } from '../../base/errors.ts';
import { SECOND_MS } from '../../base/time.ts';
import { deploymentTags } from '../../decide/launch/tags.ts';
import { type Claim, isLeaving } from '../../model/claim.ts';
import type { LiveNode } from '../../model/cluster/model.ts';
import type { Instance, Tags } from '../../model/ec2.ts';
import type { Ownership } from '../../model/ownership.ts';
import type { Context } from '../../ports/context.ts';
import type { Kube } from '../../ports/kube.ts';
import { WAKE_PROVISION } from '../../ports/wakes.ts';
import { removeClaimObject, syncClaimObject } from '../../providers/claims/claim-objects.ts';
import { editNode } from '../../providers/kube/node-edits.ts';
import { auditWrite, claimRecord, publishRecords } from '../../store/audit.ts';
import { saveClaim, wakeClaim } from '../../store/claims.ts';
import { ownershipCheck } from '../../store/ownership.ts';
import type { Step } from './adoption-plan.ts';
import { findRunningKarpenter, forgetKarpenterHashes } from './karpenter.ts';
import { changeMode } from './ownership.ts';

/** EC2 refills the account's CreateTags bucket by 10 a second, and others use it too. */
const STEPS_PER_SECOND = 8;
const ADOPTED = { event: 'Adopted', reason: 'TakenOver', message: 'tenon took the node over from Karpenter.' } as const;

/** `ownership` is as it was before the steps were planned. Gives what went wrong; if anything did, the mode stays. */
export async function takeOver(context: Context, ownership: Ownership, steps: readonly Step[]): Promise<string[]> {
  await forgetKarpenterHashes(context.kube);
  const failures = await takeSteps(context, ownership, steps);
  if (failures.length > 0) return failures;
  if (await findRunningKarpenter(context)) return ['Karpenter was started meanwhile'];
  const change = { mode: 'active', cause: 'tenon adopt was run.' } as const;
  if (ownership.mode === 'shadow' && !(await changeMode(context, ownership, change))) {
    return ['someone else changed the mode meanwhile'];
  }
  await wakeAfterAdoption(context, steps);
  return [];
}

/** One step's failure does not stop the others. Gives what went wrong. */
export async function takeSteps(context: Context, ownership: Ownership, steps: readonly Step[]): Promise<string[]> {
  const failures: string[] = [];
  for (let start = 0; start < steps.length; start += STEPS_PER_SECOND) {
    if (start > 0) await context.clock.sleep(SECOND_MS);
    const attempt = (step: Step) =>
      takeStep(context, ownership, step).catch((error) => failures.push(`${step.name}: ${describeError(error)}`));
    await Promise.all(steps.slice(start, start + STEPS_PER_SECOND).map(attempt));
  }
  return failures;
}

export async function wakeAfterAdoption({ queues }: Context, steps: readonly Step[]): Promise<void> {
  await queues.send([
    // Shadow mode made no instance profiles.
    { queue: 'sweep', message: { type: 'ManifestsChanged' } },
    ...steps.filter(({ kind }) => kind === 'adopt').map(({ name }) => wakeClaim(name)),
    WAKE_PROVISION,
  ]);
}

async function takeStep(context: Context, ownership: Ownership, step: Step): Promise<void> {
  const { kube } = context;
  const { name, node } = step;
  if (step.kind === 'leave' || step.kind === 'wait') return;
  if (node) await disown(kube, node);
  if (step.kind === 'adopt') return adoptClaim(context, ownership, step);
  if (step.kind === 'tag') return ensureTags(context, step.instance, {});
  // The cloud controller deletes the Node of a terminated instance, and only the finalizer is in the way.
  if (node) await editNode(kube, node, { finalizer: false });
  await removeClaimObject(context, name);
}

async function adoptClaim(context: Context, ownership: Ownership, step: Step & { kind: 'adopt' }): Promise<void> {
  const { name, node, instance, claim: drafted } = step;
  await ensureTags(context, instance, { [TAG.nodeClaim]: name });
  // Karpenter taints a node before it launches the replacement, and keeps that move only in memory.
  if (node && !isLeaving(drafted)) await editNode(context.kube, node, { removeTaints: [TAINT.disrupted] });
  const claim = drafted.revision > 0 ? drafted : await saveAdopted(context, ownership, drafted);
  if (!claim) throw new Error('its claim or the mode was changed meanwhile');
  await syncClaimObject(context, claim);
}

/** A claim that is being deleted is drained at once, so that needs its own record too. */
async function saveAdopted(context: Context, ownership: Ownership, claim: Claim): Promise<Claim | undefined> {
  const { deletion } = claim;
  const dated = { ...claim, updatedAt: Math.max(claim.updatedAt, context.clock.now()) + 1 };
  const records = deletion
    ? [claimRecord(dated, { event: 'Deleting', reason: deletion.reason, message: deletion.message })]
    : [];
  const alongside = [ownershipCheck(ownership), ...records.map((record) => auditWrite(context, record, 0))];
  const saved = await saveClaim(context, { claim, audit: ADOPTED, alongside });
  if (saved) await publishRecords(context, records);
  return saved;
}

async function ensureTags({ fleet, settings }: Context, { id, tags }: Instance, more: Tags): Promise<void> {
  const wanted = { ...deploymentTags(settings), ...more };
  if (Object.entries(wanted).some(([key, value]) => tags[key] !== value)) await fleet.tagInstance(id, wanted);
}

/** With a NodeClaim for an owner, a Node and its pods would go when that object or its CRD was deleted. */
async function disown(kube: Kube, { name, raw }: LiveNode): Promise<void> {
  const { ownerReferences: owners = [] } = raw.metadata;
  const ownerReferences = owners.filter(({ kind }) => kind !== 'NodeClaim');
  if (ownerReferences.length < owners.length)
    await kube.patch({ kind: 'Node', name }, { metadata: { ownerReferences } });
}
