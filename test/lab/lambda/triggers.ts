/** What invokes the functions: the template's event source mappings and scheduled rules. */

import {
  DeleteMessageBatchCommand,
  type Message,
  ReceiveMessageCommand,
  SendMessageCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import type { SQSBatchResponse } from 'aws-lambda';
import { ACCOUNT, type Properties, REGION, type Template } from '../aws/template.ts';
import type { Supervisor } from '../supervisor.ts';
import type { Runtime } from './runtime.ts';

/** Each concurrent invocation is a process, and the lab has to fit on a laptop. */
const MAX_CONCURRENCY = 3;
const TICK_MS = 60_000;

interface Wiring {
  readonly lab: Supervisor;
  readonly template: Template;
  readonly runtime: Runtime;
  readonly sqs: SQSClient;
  readonly endpoint: string;
}

export function startTriggers(wiring: Wiring): void {
  for (const { properties } of wiring.template.ofType('AWS::Lambda::EventSourceMapping')) poll(wiring, properties);
  wiring.lab.repeat('tick', TICK_MS, () => tick(wiring));
}

/** Fires every scheduled rule once. */
export async function tick({ lab, template, runtime, sqs, endpoint }: Wiring): Promise<void> {
  const scheduled = template.ofType('AWS::Events::Rule').filter(({ properties }) => properties.ScheduleExpression);
  for (const { id, properties } of scheduled) {
    if (properties.ScheduleExpression !== 'rate(1 minute)') throw new Error(`the lab cannot schedule ${id}`);
    for (const { Arn, Input } of properties.Targets) {
      const body = Input ?? JSON.stringify({ source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} });
      if (Arn.includes(':sqs:'))
        await sqs.send(new SendMessageCommand({ QueueUrl: urlOf(Arn, endpoint), MessageBody: body }));
      else void lab.attempt('tick', () => runtime.invoke(Arn, JSON.parse(body)));
    }
  }
}

function urlOf(queueArn: string, endpoint: string): string {
  return `${endpoint}/${ACCOUNT}/${queueArn.split(':').at(-1)}`;
}

function poll(wiring: Wiring, mapping: Properties): void {
  const { lab, sqs, endpoint } = wiring;
  const concurrency = Math.min(mapping.ScalingConfig.MaximumConcurrency, MAX_CONCURRENCY);
  const running = new Set<Promise<unknown>>();
  const receive = new ReceiveMessageCommand({
    QueueUrl: urlOf(mapping.EventSourceArn, endpoint),
    MaxNumberOfMessages: mapping.BatchSize,
    MessageSystemAttributeNames: ['All'],
    WaitTimeSeconds: 1,
  });
  lab.repeat('poller', 0, async () => {
    if (running.size >= concurrency) await Promise.race(running);
    const { Messages = [] } = await sqs.send(receive, { abortSignal: lab.signal });
    if (Messages.length === 0) return;
    const delivery = lab
      .attempt('poller', () => deliver(wiring, mapping, Messages))
      .finally(() => running.delete(delivery));
    running.add(delivery);
  });
}

/** A message that is not deleted comes back after the queue's visibility timeout. */
async function deliver({ runtime, sqs, endpoint }: Wiring, mapping: Properties, messages: Message[]): Promise<void> {
  const Records = messages.map((message) => ({
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    attributes: message.Attributes,
    messageAttributes: {},
    md5OfBody: message.MD5OfBody,
    eventSource: 'aws:sqs',
    eventSourceARN: mapping.EventSourceArn,
    awsRegion: REGION,
  }));
  const outcome = await runtime.invoke(mapping.FunctionName, { Records });
  if (outcome.kind === 'failed') return;
  const isPartial = mapping.FunctionResponseTypes?.includes('ReportBatchItemFailures');
  const failures = (isPartial && (outcome.value as SQSBatchResponse | undefined)?.batchItemFailures) || [];
  const done = messages.filter(
    ({ MessageId }) => !failures.some(({ itemIdentifier }: { itemIdentifier: string }) => itemIdentifier === MessageId),
  );
  if (done.length === 0) return;
  const Entries = done.map(({ MessageId, ReceiptHandle }) => ({ Id: MessageId, ReceiptHandle }));
  await sqs.send(new DeleteMessageBatchCommand({ QueueUrl: urlOf(mapping.EventSourceArn, endpoint), Entries }));
}
