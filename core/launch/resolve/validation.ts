/** Tries a class out before any pod depends on it. */

import type { Context } from '../../context.ts';
import { digest } from '../../digest.ts';
import { LABEL, TAG } from '../../kubernetes/names.ts';
import type { Condition } from '../../kubernetes/objects.ts';
import type { Refusal } from '../../ports/account.ts';
import type { FleetRequest, LaunchTemplate } from '../../ports/fleet.ts';
import { ServiceError } from '../../ports/runtime.ts';
import type { ResolvedClass } from '../class-store.ts';
import { describeFleetError, reasonOf } from '../fleet-errors.ts';
import { imageFor } from '../images.ts';
import { buildTemplate } from '../template-data.ts';
import { ensureTemplates } from '../templates.ts';
import type { Fault } from './finding.ts';

/** Stands in for the pool's and the claim's name, since the IAM policy wants those tags on every launch. */
const TRIAL_NAME = 'tenon-validation';
const TRIAL_PODS = 29;

export interface Trial {
  readonly template: LaunchTemplate;
  readonly request: FleetRequest;
}

/** A launch of a small, common type. Throws a `UserDataError` if no node could start from the class. */
export function buildTrial({ settings }: Context, resolved: ResolvedClass): Trial {
  const { images, subnets } = resolved.resolution;
  const image = imageFor(images, { [LABEL.arch]: 'amd64' }) ?? images[0];
  const [subnet] = subnets;
  if (!image || !subnet) throw new Error(`EC2NodeClass ${resolved.name} cannot be tried without an image and a subnet`);

  const template = buildTemplate({
    resolved,
    settings,
    nodePool: TRIAL_NAME,
    labels: {},
    taints: [],
    capacityType: 'on-demand',
    image,
    pods: TRIAL_PODS,
    efaCount: 0,
    tenancy: 'default',
  });
  const isArm = image.requirements.some(({ key, values }) => key === LABEL.arch && values?.includes('arm64'));
  const instanceType = isArm ? 'm6g.large' : 'm5.large';
  const override = { instanceType, zone: subnet.zone, subnetId: subnet.id, imageId: image.id, priority: 0 };
  const request: FleetRequest = {
    clientToken: `${TRIAL_NAME}-${digest([template.name, override])}`,
    market: 'on-demand',
    strategy: 'lowest-price',
    templates: [{ name: template.name, overrides: [override] }],
    tags: { ...template.tags, [TAG.nodeClaim]: TRIAL_NAME },
    context: resolved.nodeClass.spec.context,
  };
  return { template, request };
}

/** Only a refusal that would meet every launch is a fault. Others may be about the trial's type or zone alone. */
export async function dryRun(
  context: Context,
  { nodeClass }: ResolvedClass,
  { template, request }: Trial,
): Promise<Fault | undefined> {
  try {
    await ensureTemplates(context, [template], { recheck: true });
  } catch (error) {
    if (error instanceof ServiceError && isDenial(error)) return denied('CreateLaunchTemplate', error);
    throw error;
  }
  for (const action of ['CreateFleet', 'RunInstances'] as const) {
    const refusal = await context.account.dryRun(action, request);
    if (!refusal) continue;
    if (isDenial(refusal)) return denied(action, refusal);
    // A profile that tenon has just made is known to exist, but takes some seconds to reach EC2.
    const profile = nodeClass.spec.instanceProfile;
    if (profile && reasonOf(refusal) === 'InstanceProfileNameInvalid') {
      const message = `spec.instanceProfile: EC2 knows no profile ${profile}. Fix: give a profile's name, or set role instead.`;
      return { reason: 'InstanceProfileNotFound', message };
    }
    context.log.info('dry run was inconclusive', { nodeClass: nodeClass.metadata.name, action, ...refusal });
  }
  return undefined;
}

export function isDryRunFault({ reason = '' }: Condition): boolean {
  return reason === 'InstanceProfileNotFound' || reason.endsWith('AuthCheckFailed');
}

function isDenial(refusal: Refusal): boolean {
  return reasonOf(refusal) === 'Unauthorized';
}

function denied(action: string, refusal: Refusal): Fault {
  return {
    reason: `${action}AuthCheckFailed`,
    message:
      `tenon may not call ec2:${action} for this class (${describeFleetError(refusal)}). Fix: allow it, and iam:PassRole ` +
      "for the node role, in tenon's roles and in any service control policy; or set DISABLE_DRY_RUN.",
  };
}
