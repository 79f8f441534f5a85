/**
 * Tries a class out before any pod depends on it. A policy may forbid only some types, subnets or markets, so the dry
 * run searches the launches that the pools could make. One that is allowed is enough.
 */

import { TAG } from '../../apis/kubernetes/names.ts';
import { digest } from '../../base/digest.ts';
import { describeError, ServiceError } from '../../base/errors.ts';
import { memo } from '../../base/memo.ts';
import { describeFleetError, reasonOf } from '../../decide/launch/fleet-errors.ts';
import { marketOf } from '../../decide/launch/prepare.ts';
import { buildTemplate } from '../../decide/launch/template-data.ts';
import type { FleetRequest, LaunchTemplate } from '../../model/ec2.ts';
import type { Fault, ResolvedClass } from '../../model/resolved-class.ts';
import type { Refusal } from '../../ports/account.ts';
import type { Context } from '../../ports/context.ts';
import type { DryRunSearch } from '../../store/classes.ts';
import { ensureTemplates } from '../templates/templates.ts';
import { TRIAL_NAME, type TrialLaunch } from './trial-launches.ts';

/** No policy can see user data, so types share a template however many pods they hold. */
const TRIAL_PODS = 29;
/** Each minute, once all have been denied. */
const RETRIES_WHILE_STOPPED = 5;
/** Every launch of a class passes the same role, and joins the same security groups. */
const COMMON_TO_ALL = /iam:PassRole|:security-group\//;

export interface Trial {
  readonly template: LaunchTemplate;
  readonly request: FleetRequest;
}

/** Throws a `UserDataError` if no node could start from the class. Without a launch, it is good only for finding that out. */
export function buildTrial(
  { settings }: Pick<Context, 'settings'>,
  resolved: ResolvedClass,
  launch: TrialLaunch = anyLaunch(resolved),
): Trial {
  const { instanceType, subnet, image } = launch;
  const template = buildTemplate({
    ...launch,
    resolved,
    settings,
    labels: {},
    taints: [],
    pods: TRIAL_PODS,
    efaCount: 0,
  });
  const override = { instanceType, zone: subnet.zone, subnetId: subnet.id, imageId: image.id, priority: 0 };
  const request: FleetRequest = {
    clientToken: `${TRIAL_NAME}-${digest([template.name, override])}`,
    ...marketOf(launch, false),
    templates: [{ name: template.name, overrides: [override] }],
    tags: { ...template.tags, [TAG.nodeClaim]: TRIAL_NAME },
    context: resolved.nodeClass.spec.context,
  };
  return { template, request };
}

function anyLaunch({ name, resolution }: ResolvedClass): TrialLaunch {
  const [[image], [subnet]] = [resolution.images, resolution.subnets];
  if (!image || !subnet) throw new Error(`EC2NodeClass ${name} cannot be tried without an image and a subnet`);
  return {
    nodePool: TRIAL_NAME,
    instanceType: 'm5.large',
    image,
    subnet,
    capacityType: 'on-demand',
    tenancy: 'default',
  };
}

/** Goes on from where `search` stopped, until `endAt`. It has a fault only once every launch is known to fail. */
export async function dryRun(
  context: Context,
  resolved: ResolvedClass,
  launches: readonly TrialLaunch[],
  search: DryRunSearch,
  endAt: number,
): Promise<DryRunSearch> {
  const { clock, log } = context;
  const { inputs } = search;
  const templates = new Map<string, Promise<Fault | undefined>>();
  let { next, denied, fault } = search;
  for (let tries = 0; !fault || tries < RETRIES_WHILE_STOPPED; tries++) {
    const launch = launches[next % launches.length];
    if (!launch) return { inputs, next: 0, denied: 0, passed: true };
    let found: Fault | undefined;
    try {
      found = await tryLaunch(context, resolved, launch, templates);
    } catch (error) {
      // Throttling and the like say nothing about the launch.
      log.warn('failed a dry run', { nodeClass: resolved.name, error: describeError(error) });
      break;
    }
    // The next search starts at the launch that was allowed.
    if (!found) return { inputs, next, denied: 0, passed: true };
    if (meetsEveryLaunch(found)) return { inputs, next, denied: 0, fault: found };
    next = (next + 1) % launches.length;
    if (denied + 1 === launches.length) return { inputs, next, denied: launches.length, fault: found };
    if (denied < launches.length) [denied, fault] = [denied + 1, undefined];
    else fault ??= found;
    if (clock.now() >= endAt) break;
  }
  return { inputs, next, denied, fault };
}

function meetsEveryLaunch({ reason, message }: Fault): boolean {
  return reason === 'InstanceProfileNotFound' || COMMON_TO_ALL.test(message.slice(0, message.lastIndexOf('Fix:')));
}

async function tryLaunch(
  context: Context,
  resolved: ResolvedClass,
  launch: TrialLaunch,
  templates: Map<string, Promise<Fault | undefined>>,
): Promise<Fault | undefined> {
  const { template, request } = buildTrial(context, resolved, launch);
  const uncreated = await memo(templates, template.name, () => tryTemplate(context, template, launch));
  if (uncreated) return uncreated;
  for (const action of ['CreateFleet', 'RunInstances'] as const) {
    const refusal = await context.account.dryRun(action, request, template);
    if (!refusal) continue;
    if (isDenial(refusal)) return denial(action, launch, refusal);
    // A profile that tenon has just made is known to exist, but takes some seconds to reach EC2.
    const profile = resolved.nodeClass.spec.instanceProfile;
    if (profile && reasonOf(refusal) === 'InstanceProfileNameInvalid') {
      const message = `spec.instanceProfile: EC2 knows no profile ${profile}. Fix: give a profile's name, or set role instead.`;
      return { reason: 'InstanceProfileNotFound', message };
    }
    context.log.info('dry run was inconclusive', { nodeClass: resolved.name, action, ...refusal });
  }
  return undefined;
}

async function tryTemplate(
  context: Context,
  template: LaunchTemplate,
  launch: TrialLaunch,
): Promise<Fault | undefined> {
  try {
    await ensureTemplates(context, [template], { recheck: true });
    return undefined;
  } catch (error) {
    if (error instanceof ServiceError && isDenial(error)) return denial('CreateLaunchTemplate', launch, error);
    throw error;
  }
}

function isDenial(refusal: Refusal): boolean {
  return reasonOf(refusal) === 'Unauthorized';
}

function denial(action: string, { capacityType, instanceType, subnet }: TrialLaunch, refusal: Refusal): Fault {
  return {
    reason: `${action}AuthCheckFailed`,
    message:
      `every launch of this class is denied, such as ec2:${action} for ${capacityType} ${instanceType} in ${subnet.id} ` +
      `(${describeFleetError(refusal)}). Fix: allow it, and iam:PassRole for the node role, in tenon's roles and in any ` +
      'service control policy; or set DISABLE_DRY_RUN.',
  };
}
