/** A stack beside the lab's own, which goes through `tenon stack` and moto's CloudFormation. */

import { ListQueuesCommand } from '@aws-sdk/client-sqs';
import { REGION } from './aws/template.ts';
import type { Lab } from './lab.ts';

export const SECOND_CLUSTER = 'second_cluster';
export const STACK_FLAGS = [`--cluster=${SECOND_CLUSTER}`, `--region=${REGION}`, '--param=createNodeRole=true'];

/** Five workers have a queue and a dead-letter queue each. */
export const QUEUES_IN_A_STACK = 10;

export async function countQueues({ aws }: Lab): Promise<number> {
  const { QueueUrls = [] } = await aws.sqs.send(new ListQueuesCommand({ QueueNamePrefix: 'tenon-second' }));
  return QueueUrls.length;
}
