import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { mockClient } from 'aws-sdk-client-mock';
import { beforeEach, expect, test, vi } from 'vitest';
import { eventBridgeBus } from '../../../infra/aws/bus.ts';
import { sqsQueues } from '../../../infra/aws/queues.ts';

vi.mock('../../../infra/aws/backoff.ts', () => ({ backOff: async () => {} }));

const sqs = mockClient(SQSClient);
const events = mockClient(EventBridgeClient);
const queues = sqsQueues(new SQSClient({}), { lifecycle: 'lifecycle-url' });
const bus = eventBridgeBus(new EventBridgeClient({}), 'the-bus');
const wakes = (count) =>
  Array.from({ length: count }, (_, index) => ({ queue: 'lifecycle', message: index, delayMs: 1 }));
const batches = (mock) => mock.calls().map(({ args }) => args[0].input.Entries);

beforeEach(() => {
  sqs.reset().resolves({});
  events.reset().resolves({});
});

test('only the messages that SQS failed to take are sent again', async () => {
  sqs
    .on(SendMessageBatchCommand)
    .resolvesOnce({ Failed: [{ Id: '1', Code: 'InternalError', SenderFault: false }] })
    .resolves({});
  await queues.send(wakes(3));
  expect(batches(sqs)[1]).toEqual([{ Id: '0', MessageBody: '1', DelaySeconds: 1 }]);
});

test.each([
  [true, 1],
  [false, 4],
])('a lasting refusal (sender at fault: %s) is thrown after %i calls', async (SenderFault, calls) => {
  sqs.resolves({ Failed: [{ Id: '0', Code: 'Refused', SenderFault }] });
  await expect(queues.send(wakes(1))).rejects.toMatchObject({ code: 'Refused' });
  expect(sqs.calls()).toHaveLength(calls);
});

test('one failed batch does not stop the others', async () => {
  sqs.on(SendMessageBatchCommand).rejectsOnce(new Error('reset')).resolves({});
  await expect(queues.send(wakes(205))).rejects.toThrow('reset');
  expect(batches(sqs).map(({ length }) => length)).toEqual([...Array(20).fill(10), 5]);
});

test('events are batched by size too', async () => {
  await bus.publish(Array(3).fill({ detailType: 'Large', detail: { text: 'x'.repeat(100_000) } }));
  expect(batches(events).map(({ length }) => length)).toEqual([2, 1]);
});

test('a throttled event is sent again, and a malformed one is thrown', async () => {
  const Entries = [{ EventId: '1' }, { ErrorCode: 'ThrottlingException' }, { ErrorCode: 'MalformedDetail' }];
  events.on(PutEventsCommand).resolvesOnce({ Entries }).resolves({});
  const publishing = bus.publish(['A', 'B', 'C'].map((detailType) => ({ detailType, detail: { n: 1 } })));
  await expect(publishing).rejects.toMatchObject({ code: 'MalformedDetail' });
  expect(batches(events)[1]).toEqual([
    { EventBusName: 'the-bus', Source: 'tenon', DetailType: 'B', Detail: '{"n":1}' },
  ]);
});
