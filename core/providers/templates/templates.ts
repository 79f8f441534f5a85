/** Makes sure that the launch templates of a fleet request exist. */

import { describeError } from '../../base/errors.ts';
import { memo } from '../../base/memo.ts';
import { HOUR_MS, MINUTE_MS } from '../../base/time.ts';
import { deploymentTags } from '../../decide/launch/tags.ts';
import type { LaunchTemplate } from '../../model/ec2.ts';
import type { Context } from '../../ports/context.ts';

/** Clean-up leaves a younger template alone, so until then it is known to exist. */
export const MIN_TEMPLATE_AGE_MS = HOUR_MS;
/** An older one is trusted this long. If it goes meanwhile, CreateFleet says so and the caller asks for a `recheck`. */
const OLD_TEMPLATE_TRUST_MS = MINUTE_MS;

interface Memory {
  readonly trustedUntil: Map<string, number>;
  /** Launches of one batch run side by side and mostly want the same templates, so they share these calls. */
  readonly creations: Map<string, Promise<void>>;
  listing?: Promise<void>;
}

const memories = new WeakMap<Context, Memory>();

/** Creates those that do not exist. `recheck` is for when EC2 has said that one is missing. */
export async function ensureTemplates(
  context: Context,
  templates: readonly LaunchTemplate[],
  { recheck = false }: { readonly recheck?: boolean } = {},
): Promise<void> {
  const memory = memo(memories, context, (): Memory => ({ trustedUntil: new Map(), creations: new Map() }));
  const isUnverified = ({ name }: LaunchTemplate) => (memory.trustedUntil.get(name) ?? 0) <= context.clock.now();

  // EC2's list lags, and may still show the very template that it has just called missing.
  if (recheck) for (const { name } of templates) memory.trustedUntil.delete(name);
  else if (templates.some(isUnverified)) await listOnce(context, memory);
  await Promise.all(templates.filter(isUnverified).map((template) => createOnce(context, memory, template)));
}

/** One list answers for every template, and EC2 allows lists at four times the rate of creations. */
function listOnce(context: Context, memory: Memory): Promise<void> {
  memory.listing ??= learnExisting(context, memory.trustedUntil).finally(() => {
    memory.listing = undefined;
  });
  return memory.listing;
}

async function learnExisting(
  { fleet, settings, clock, log }: Context,
  trustedUntil: Map<string, number>,
): Promise<void> {
  try {
    const existing = await fleet.listLaunchTemplates(deploymentTags(settings));
    const now = clock.now();
    for (const [name, until] of trustedUntil) if (until <= now) trustedUntil.delete(name);
    for (const { name, createdAt } of existing) {
      trustedUntil.set(name, Math.max(createdAt + MIN_TEMPLATE_AGE_MS, now + OLD_TEMPLATE_TRUST_MS));
    }
  } catch (error) {
    log.warn('could not list launch templates, so creating them regardless', { error: describeError(error) });
  }
}

function createOnce(
  { fleet, clock }: Context,
  { trustedUntil, creations }: Memory,
  template: LaunchTemplate,
): Promise<void> {
  const create = async () => {
    await fleet.createLaunchTemplate(template);
    // It may have been there already, so its age is not known until it is listed.
    trustedUntil.set(template.name, clock.now() + OLD_TEMPLATE_TRUST_MS);
  };
  return memo(creations, template.name, () => create().finally(() => creations.delete(template.name)));
}
