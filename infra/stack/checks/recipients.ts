/** Whether anybody hears the alarms. */

import { paginateListSubscriptionsByTopic, SNSClient } from '@aws-sdk/client-sns';
import type { Parameters } from '../parameters.ts';
import { type ClientConfig, type Obstacle, unchecked, unlessMissing } from './obstacle.ts';

/** `emailTopic` is the stack's own topic, once it has been deployed. */
export async function checkRecipients(
  aws: ClientConfig,
  { alarmTopicArn, alarmEmail }: Parameters,
  emailTopic?: string,
): Promise<Obstacle[]> {
  const unheard = (why: string, fix: string) => [{ problem: `the alarms notify nobody${why}`, fix, warning: true }];
  if (alarmEmail.length > 0 && !emailTopic) return [];
  const topics = [alarmTopicArn ?? [], emailTopic ?? []].flat();
  if (topics.length === 0)
    return unheard('', 'deploy with --param alarmEmail=ADDRESS, or with an SNS topic as --param alarmTopicArn=ARN');
  try {
    // CloudWatch publishes only within its region.
    const reachable = topics.filter((arn) => arn.split(':')[3] === aws.region);
    for (const topic of reachable) if (await unlessMissing(hasSubscriber(new SNSClient(aws), topic))) return [];
  } catch (error) {
    return unchecked("the alarms' subscribers", 'sns:ListSubscriptionsByTopic', error);
  }
  return unheard(
    `: ${topics.join(' or ')} has no confirmed subscriber in ${aws.region}`,
    emailTopic
      ? `follow the link in the message that SNS sent to ${alarmEmail.join(', ')}`
      : 'subscribe to a topic in that region, or deploy with --param alarmEmail=ADDRESS',
  );
}

async function hasSubscriber(client: SNSClient, TopicArn: string): Promise<boolean> {
  for await (const { Subscriptions = [] } of paginateListSubscriptionsByTopic({ client }, { TopicArn })) {
    // One that waits for confirmation has `PendingConfirmation` in place of an ARN.
    if (Subscriptions.some(({ SubscriptionArn }) => SubscriptionArn?.startsWith('arn:'))) return true;
  }
  return false;
}
