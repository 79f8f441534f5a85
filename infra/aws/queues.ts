import { SendMessageBatchCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { groupBy } from '../../core/base/collections.ts';
import { SECOND_MS } from '../../core/base/time.ts';
import type { Queues, Wake } from '../../core/ports/runtime.ts';
import type { QueueName } from '../../events/messages.ts';
import { type Refusal, sendInBatches } from './batches.ts';
import { within } from './deadline.ts';

const TIME_LIMIT_MS = 15_000;

export function sqsQueues(client: SQSClient, urls: Readonly<Record<QueueName, string>>): Queues {
  async function sendBatch(queue: QueueName, batch: readonly Wake[]): Promise<Refusal<Wake>[]> {
    const Entries = batch.map(({ message, delayMs = 0 }, index) => ({
      Id: String(index),
      MessageBody: JSON.stringify(message),
      DelaySeconds: Math.ceil(delayMs / SECOND_MS),
    }));
    const command = new SendMessageBatchCommand({ QueueUrl: urls[queue], Entries });
    const { Failed = [] } = await within(TIME_LIMIT_MS, (options) => client.send(command, options));
    return batch.flatMap((entry, index) =>
      Failed.filter(({ Id }) => Id === String(index)).map(({ Code = 'Unknown', Message = Code, SenderFault }) => ({
        entry,
        code: Code,
        message: `the ${queue} queue refused a message: ${Message}`,
        retryable: !SenderFault,
      })),
    );
  }

  return {
    async send(wakes) {
      const sending = [...groupBy(wakes, ({ queue }) => queue)].map(([queue, entries]) =>
        sendInBatches(entries, (batch) => sendBatch(queue, batch)),
      );
      // Lambda freezes whatever is still under way when a handler throws.
      await Promise.allSettled(sending);
      await Promise.all(sending);
    },
  };
}
