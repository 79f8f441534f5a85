import { EKSClient } from '@aws-sdk/client-eks';
import { IAMClient } from '@aws-sdk/client-iam';
import { describeError } from '../../core/base/errors.ts';
import type { Obstacle } from '../../infra/stack/checks/obstacle.ts';
import { checkRecipients } from '../../infra/stack/checks/recipients.ts';
import { type Parameters, PLACEHOLDER_CLUSTER, readParameters } from '../../infra/stack/parameters.ts';
import { findObstacles } from '../../infra/stack/preflight.ts';
import { chooseKube } from '../deployment/connect.ts';
import { type AwsConfig, awsConfigFor } from '../deployment/stack.ts';
import { findTarget } from '../deployment/target.ts';
import { printDiagnostics } from '../diagnostics.ts';
import type { Diagnostic } from '../errors.ts';
import { printJson, printLines } from '../terminal.ts';
import { checkAccount } from './account-checks.ts';
import { measureCluster } from './cluster-size.ts';
import { OUTPUT_FOLDER, runFramework } from './framework.ts';
import { readRequest, refusingBadValues, type StackFlags, type StackRequest } from './request.ts';
import {
  deployedValues,
  type ParameterChange,
  type ResolvedParameters,
  resolveParameters,
} from './resolve-parameters.ts';

export interface DeployFlags extends StackFlags {
  readonly skipChecks?: boolean;
}

export async function packageStack(flags: StackFlags): Promise<void> {
  const request = readRequest(flags, { cluster: PLACEHOLDER_CLUSTER, region: 'us-east-1' });
  // Packaging reads no account, so the parameters of a deployed stack are not merged in.
  refusingBadValues(() => readParameters(request.pairs));
  await runFramework('package', request);
  report(flags, request, 'packaged', `The template and the archives are in ${OUTPUT_FOLDER}/.`);
}

export async function deployStack(flags: DeployFlags): Promise<void> {
  const request = readRequest(flags);
  const aws = await awsConfigFor(request);
  const { pairs, parameters, changes, lines, warnings } = await resolveRequest(aws, request, flags);
  printLines(lines, process.stderr);
  const obstacles = [
    ...(flags.skipChecks ? [] : await preflight(aws, parameters)),
    ...(await checkRecipients(aws, parameters)),
  ];
  printDiagnostics([...obstacles.map(toDiagnostic), ...warnings]);
  if (obstacles.some(({ warning }) => !warning))
    throw new Error('nothing was deployed; --skip-checks deploys regardless');

  await runFramework('deploy', { ...request, pairs });
  if (changes.some(({ name, to }) => name === 'alarmEmail' && to !== ''))
    printLines(['SNS has written to each new alarmEmail. Alarms reach it once the link is followed.'], process.stderr);
  report(
    flags,
    request,
    'deployed',
    'Next, if the cluster does not have its CRDs and RBAC yet: tenon install',
    changes,
  );
}

export async function removeStack(flags: StackFlags): Promise<void> {
  const request = readRequest(flags);
  await runFramework('remove', request);
  report(flags, request, 'removed', 'Next, release the nodes: tenon uninstall');
}

async function resolveRequest(
  aws: AwsConfig,
  request: StackRequest,
  { context }: StackFlags,
): Promise<ResolvedParameters> {
  const { stackName, clusterName } = request.parameters;
  const deployed = await deployedValues(aws, stackName);
  const kube = await chooseKube(findTarget({ cluster: clusterName, region: aws.region, context }), aws);
  const measured = await measureCluster(aws, kube, clusterName);
  return refusingBadValues(() => resolveParameters(deployed, request.pairs, measured));
}

async function preflight(aws: AwsConfig, parameters: Parameters): Promise<Obstacle[]> {
  const basics = findObstacles({ eks: new EKSClient(aws), iam: new IAMClient(aws) }, parameters).catch((error) => [
    {
      problem: `the account could not be checked: ${describeError(error)}`,
      fix: 'check your network and your credentials (--profile chooses them)',
    },
  ]);
  return (await Promise.all([basics, checkAccount(aws, parameters)])).flat();
}

function toDiagnostic({ problem, fix, warning }: Obstacle): Diagnostic {
  return { severity: warning ? 'warning' : 'error', summary: problem, fix };
}

function report(
  { output }: StackFlags,
  { region, parameters }: StackRequest,
  outcome: string,
  advice: string,
  changes?: readonly ParameterChange[],
): void {
  const { stackName, clusterName } = parameters;
  if (output === 'json') printJson({ stackName, clusterName, region, outcome, changes });
  else printLines([`Stack ${stackName} (${region}) is ${outcome}.`, advice]);
}
