/** Deletes the launch templates and instance profiles that nothing uses any more. */

import { TAG } from '../../apis/kubernetes/names.ts';
import { describeError } from '../../base/errors.ts';
import { HOUR_MS } from '../../base/time.ts';
import { deploymentTags } from '../../decide/launch/tags.ts';
import { TEMPLATE_PREFIX } from '../../decide/launch/template-data.ts';
import type { Context } from '../../ports/context.ts';
import { profilePath } from '../../providers/node-class/profiles.ts';
import { MIN_TEMPLATE_AGE_MS } from '../../providers/templates/templates.ts';
import { loadResolvedClasses } from '../../store/classes.ts';

const MIN_PROFILE_AGE_MS = HOUR_MS;
/** Of each kind, well within EC2's burst of 50. The rest wait for the next pass. */
const MAX_DELETIONS = 25;

/** What stored launch requests and claims name. */
interface InUse {
  readonly templatesInUse: ReadonlySet<string>;
  readonly profilesInUse: ReadonlySet<string>;
}

/** Deletes this deployment's launch templates and instance profiles that nothing uses. Failures are only logged. */
export async function cleanUpLaunchResources(
  context: Context,
  { templatesInUse, profilesInUse }: InUse,
): Promise<void> {
  await tryTo(context, 'clean up launch templates', () => cleanUpTemplates(context, templatesInUse));
  // IAM has no endpoint inside an isolated VPC.
  if (context.settings.isolatedVpc) return;
  await tryTo(context, 'clean up instance profiles', () => cleanUpProfiles(context, profilesInUse));
}

async function cleanUpTemplates(context: Context, inUse: ReadonlySet<string>): Promise<void> {
  const { fleet, settings, clock, log } = context;
  const templates = await fleet.listLaunchTemplates(deploymentTags(settings));
  const unused = templates.filter(
    ({ name, createdAt }) =>
      name.startsWith(TEMPLATE_PREFIX) && !inUse.has(name) && clock.now() - createdAt > MIN_TEMPLATE_AGE_MS,
  );
  for (const { name } of unused.slice(0, MAX_DELETIONS)) {
    await tryTo(context, `delete launch template ${name}`, async () => {
      await fleet.deleteLaunchTemplate(name);
      log.debug('deleted launch template', { name });
    });
  }
}

async function cleanUpProfiles(context: Context, inUse: ReadonlySet<string>): Promise<void> {
  const { account, fleet, settings, clock, log } = context;
  const profiles = await account.listInstanceProfiles(profilePath(settings));
  const ofClasses = [...(await loadResolvedClasses(context)).values()].map(
    ({ resolution }) => resolution.instanceProfile,
  );
  const unnamed = profiles.filter(
    ({ name, createdAt }) =>
      !inUse.has(name) && !ofClasses.includes(name) && clock.now() - createdAt > MIN_PROFILE_AGE_MS,
  );
  if (unnamed.length === 0) return;

  // A node whose profile goes loses its credentials, and after the tables are lost no claim speaks for it. So ask EC2.
  const instances = await fleet.listInstances({ [TAG.clusterName]: settings.clusterName });
  const attached = new Set(instances.filter(({ state }) => state !== 'terminated').map((one) => one.instanceProfile));
  for (const profile of unnamed.filter(({ name }) => !attached.has(name)).slice(0, MAX_DELETIONS)) {
    await tryTo(context, `delete instance profile ${profile.name}`, async () => {
      await account.deleteInstanceProfile(profile);
      log.info('deleted instance profile', { name: profile.name });
    });
  }
}

async function tryTo({ log }: Context, action: string, act: () => Promise<void>): Promise<void> {
  try {
    await act();
  } catch (error) {
    log.warn(`could not ${action}`, { error: describeError(error) });
  }
}
