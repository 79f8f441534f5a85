import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { type ClientConfig, type Obstacle, unchecked } from './obstacle.ts';

/** The functions reserve nothing, so they share what the account's other functions have not reserved. */
export async function checkConcurrency(aws: ClientConfig, needed: number): Promise<Obstacle[]> {
  try {
    const { AccountLimit: limit } = await new LambdaClient(aws).send(new GetAccountSettingsCommand({}));
    const free = limit?.UnreservedConcurrentExecutions ?? limit?.ConcurrentExecutions ?? needed;
    if (free >= needed) return [];
    return [
      {
        problem: `Lambda's concurrency quota leaves ${free} invocations at once and tenon needs ${needed}, so a burst of launches would hold up the relay and interruptions`,
        fix: `aws service-quotas request-service-quota-increase --region ${aws.region} --service-code lambda --quota-code L-B99A9384 --desired-value 1000`,
      },
    ];
  } catch (error) {
    return unchecked("Lambda's concurrency quota", 'lambda:GetAccountSettings', error);
  }
}
