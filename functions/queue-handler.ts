import middy from '@middy/core';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type * as z from 'zod';
import { groupBy } from '../core/base/collections.ts';
import { describeError } from '../core/base/errors.ts';
import type { Context } from '../core/ports/context.ts';

export type GetContext = () => Context | Promise<Context>;
export type QueueHandler = middy.MiddyfiedHandler<SQSEvent, SQSBatchResponse>;

/** middy's early timeout runs on real timers, and a handler is safe to kill at any point anyway. */
export const MIDDY_OPTIONS = { timeoutEarlyInMillis: 0 };

/** Runs the workflow once for each distinct message in a batch, and sends back only those that failed. */
export function queueHandler<Message>(
  getContext: GetContext,
  schema: z.ZodType<Message>,
  workflow: (context: Context, message: Message) => Promise<void>,
): QueueHandler {
  return middy<SQSEvent, SQSBatchResponse>(MIDDY_OPTIONS).handler(async ({ Records }) => {
    const context = await getContext();
    const copies = [...groupBy(Records, ({ body }) => body)];
    const failed = await Promise.all(
      copies.map(async ([body, records]) => {
        try {
          const parsed = schema.safeParse(JSON.parse(body));
          if (parsed.success) await workflow(context, parsed.data);
          else context.log.warn('dropping a message of an unknown kind', { body: body.slice(0, 500) });
          return [];
        } catch (error) {
          context.log.error('message failed', { body: body.slice(0, 500), error: describeError(error) });
          return records.map(({ messageId }) => ({ itemIdentifier: messageId }));
        }
      }),
    );
    return { batchItemFailures: failed.flat() };
  });
}
