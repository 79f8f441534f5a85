import { EKSClient } from '@aws-sdk/client-eks';
import { IAMClient } from '@aws-sdk/client-iam';
import { describeError } from '../core/ports/runtime.ts';
import { clientTimeouts } from '../infra/aws/deadline.ts';
import { findObstacles } from '../infra/stack/preflight.ts';
import { runFramework } from './framework.ts';
import { readTarget, stackCommand } from './stack-options.ts';

const CHECK_TIMEOUT_MS = 10_000;

const command = stackCommand('deploy')
  .description('Checks the cluster and the account, then creates or updates the stack.')
  .option('--skip-checks', 'deploy without checking first')
  .parse();
const { region, pairs, parameters } = readTarget(command);

if (!command.opts().skipChecks) {
  const config = { region, ...clientTimeouts(CHECK_TIMEOUT_MS) };
  const obstacles = await findObstacles({ eks: new EKSClient(config), iam: new IAMClient(config) }, parameters).catch(
    (error) => [
      {
        problem: `the account could not be checked: ${describeError(error)}`,
        fix: 'use credentials that allow eks:DescribeCluster and iam:GetRole (AWS_PROFILE chooses them)',
      },
    ],
  );
  const lines = obstacles.map(({ problem, fix }) => `error: ${problem}\n  fix: ${fix}\n`);
  if (lines.length > 0) command.error(`${lines.join('\n')}\nNothing was deployed. --skip-checks deploys regardless.`);
}

process.exitCode = await runFramework('deploy', { region, pairs });
if (process.exitCode === 0)
  console.log('\nNext, if this cluster does not have them yet, add the CRDs and RBAC: tenon install');
