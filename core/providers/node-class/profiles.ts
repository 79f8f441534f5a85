/** Finds or creates an EC2NodeClass's instance profile. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { NodeClass } from '../../apis/manifests/node-class.ts';
import { digest } from '../../base/digest.ts';
import { ServiceError } from '../../base/errors.ts';
import { classTags } from '../../decide/launch/tags.ts';
import type { Settings } from '../../model/settings.ts';
import type { Context } from '../../ports/context.ts';
import type { Finding } from './finding.ts';

/** IAM cannot list by tag, so the path is what tells this deployment's profiles from all others. */
export function profilePath({ awsRegion, clusterName, deploymentId }: Settings): string {
  return `/tenon/${awsRegion}/${clusterName}/${digest(deploymentId)}/`;
}

/** The class's own profile, or one that is made for its role. With `readOnly` that one is named but not made. */
export async function resolveProfile(
  context: Context,
  nodeClass: NodeClass,
  readOnly: boolean,
): Promise<Finding<string | undefined>> {
  const { role, instanceProfile } = nodeClass.spec;
  if (!role) return { value: instanceProfile };
  // A new role means a new profile: swapping the role in the old one would change it under the running nodes.
  const { settings } = context;
  const name = `tenon_${settings.clusterName}_${digest([profilePath(settings), nodeClass.metadata.name, role])}`;
  if (readOnly || (await ensureProfile(context, nodeClass, name, role)) === 'ready') return { value: name };
  const message = `spec.role: IAM has no role ${role}. Fix: create it, or correct the name.`;
  return { value: name, fault: { reason: 'RoleNotFound', message } };
}

/** Finishes whatever an earlier attempt left half done. */
async function ensureProfile(
  { account, settings }: Context,
  nodeClass: NodeClass,
  name: string,
  role: string,
): Promise<'ready' | 'no-role'> {
  const existing = await account.getInstanceProfile(name);
  if (existing?.role) return 'ready';
  if (!existing) {
    const tags = { ...classTags(nodeClass, settings), [LABEL.region]: settings.awsRegion };
    await account.createInstanceProfile({ name, path: profilePath(settings), tags });
  }
  try {
    await account.addRoleToInstanceProfile(name, role.slice(role.lastIndexOf('/') + 1));
    return 'ready';
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    // A profile holds one role, and only this role is ever put in this one: another refresh got there first.
    if (error.code === 'LimitExceeded') return 'ready';
    // Just after its creation, it may be the profile that IAM cannot find.
    if (error.code === 'NoSuchEntity' && !error.message.includes(name)) return 'no-role';
    throw error;
  }
}
