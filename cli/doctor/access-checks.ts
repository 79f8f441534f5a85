/** Whether the functions and the nodes can sign in to the cluster. */

import { type AccessEntry, DescribeAccessEntryCommand, DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { GetRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { familyOf, type NodeClass } from '../../core/apis/manifests/node-class.ts';
import { loadResolvedClasses } from '../../core/store/classes.ts';
import { matchesWildcards } from '../../infra/stack/checks/policies.ts';
import { FUNCTION_NAMES, logicalId } from '../../infra/stack/names.ts';
import { readParameters } from '../../infra/stack/parameters.ts';
import { functionRoles } from '../../infra/stack/roles.ts';
import type { Deployment } from '../deployment/connect.ts';
import { lookUp, type Problem } from './check.ts';

export async function checkFunctionAccess(deployment: Deployment): Promise<Problem[]> {
  const { aws, stackName } = deployment;
  const lambda = new LambdaClient(aws);
  const resources = functionRoles(readParameters([]));
  const problems: Problem[] = [];
  for (const name of FUNCTION_NAMES) {
    const wanted = resources[logicalId(name, 'AccessEntry')]?.Properties as { KubernetesGroups: readonly string[] };
    const { Role = '' } = await lambda.send(
      new GetFunctionConfigurationCommand({ FunctionName: `${stackName}-${name}` }),
    );
    const entry = await entryOf(deployment, Role);
    const missing = wanted.KubernetesGroups.filter((group) => !entry?.kubernetesGroups?.includes(group));
    if (missing.length === 0) continue;
    const command = entryCommand(deployment, entry ? 'update' : 'create', Role);
    problems.push({
      problem: entry ? `that of ${name} lacks ${missing.join(', ')}` : `${name} has none`,
      fix: `${command} --username tenon:${name} --kubernetes-groups ${wanted.KubernetesGroups.join(' ')}`,
    });
  }
  return problems;
}

export async function checkNodeAccess(deployment: Deployment): Promise<Problem[]> {
  const { context } = deployment;
  const problems: Problem[] = [];
  for (const { nodeClass, deleting } of (await loadResolvedClasses(context)).values()) {
    const { instanceProfile } = nodeClass.spec;
    if (deleting) continue;
    const roleName = await roleNameOf(deployment, nodeClass);
    if (roleName) problems.push(...(await checkNodeRole(deployment, nodeClass, roleName)));
    else {
      const problem = `instance profile ${instanceProfile} of EC2NodeClass ${nodeClass.metadata.name} is missing or has no role`;
      problems.push({ problem, fix: 'create it with your node role, or set spec.role in its place' });
    }
  }
  return problems;
}

export async function roleNameOf({ context }: Deployment, { spec }: NodeClass): Promise<string | undefined> {
  return spec.role?.split('/').at(-1) ?? (await context.account.getInstanceProfile(spec.instanceProfile ?? ''))?.role;
}

async function checkNodeRole(deployment: Deployment, nodeClass: NodeClass, RoleName: string): Promise<Problem[]> {
  const { aws, outputs, context } = deployment;
  const subject = `role ${RoleName} of EC2NodeClass ${nodeClass.metadata.name}`;
  const allowed = outputs.NodeRoles ?? '';
  if (!allowed.split(',').some((pattern) => matchesWildcards(pattern, RoleName))) {
    const fix = `deploy again with --param nodeRoles=${allowed},${RoleName}`;
    return [{ problem: `tenon may not give instances the ${subject}`, fix }];
  }
  const found = await lookUp((options) => new IAMClient(aws).send(new GetRoleCommand({ RoleName }), options));
  const arn = found?.Role?.Arn;
  if (!arn) return [{ problem: `there is no ${subject}`, fix: 'create it, or correct its name in the class' }];
  if ((await entryOf(deployment, arn))?.type?.startsWith('EC2')) return [];

  const { cluster } = await new EKSClient(aws).send(new DescribeClusterCommand({ name: context.settings.clusterName }));
  // tenon never reads ConfigMaps, so it cannot tell.
  const warning = cluster?.accessConfig?.authenticationMode !== 'API';
  const type = familyOf(nodeClass).startsWith('Windows') ? 'EC2_WINDOWS' : 'EC2_LINUX';
  const problem = `the ${subject} has no access entry for nodes, so they cannot join${warning ? ' unless aws-auth maps it' : ''}`;
  return [{ problem, fix: `${entryCommand(deployment, 'create', arn)} --type ${type}`, warning }];
}

async function entryOf({ aws, context }: Deployment, principalArn: string): Promise<AccessEntry | undefined> {
  const command = new DescribeAccessEntryCommand({ clusterName: context.settings.clusterName, principalArn });
  return (await lookUp((options) => new EKSClient(aws).send(command, options)))?.accessEntry;
}

function entryCommand({ aws, context }: Deployment, verb: 'create' | 'update', arn: string): string {
  return `aws eks ${verb}-access-entry --region ${aws.region} --cluster-name ${context.settings.clusterName} --principal-arn ${arn}`;
}
