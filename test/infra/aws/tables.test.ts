import {
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import { mockClient } from 'aws-sdk-client-mock';
import { beforeEach, expect, test, vi } from 'vitest';
import { dynamoTables } from '../../../infra/aws/tables.ts';

vi.mock('../../../infra/aws/backoff.ts', () => ({ backOff: async () => {} }));

const dynamo = mockClient(DynamoDBClient);
const tables = dynamoTables(new DynamoDBClient({}), { state: 'state-table', audit: 'audit-table' });
const key = { pk: 'P', sk: 'S' };
const put = { table: 'state', kind: 'put', item: { ...key, revision: 2 }, ifRevision: 1 };
const add = { table: 'state', kind: 'add', key: { pk: 'P', sk: 'count' }, amounts: { cpu: 1 } };
const failure = (name, fields = {}) => Object.assign(new Error(name), { name, $metadata: { attempts: 1 } }, fields);
const cancelled = (...codes) =>
  failure('TransactionCanceledException', { CancellationReasons: codes.map((Code) => ({ Code })) });
const inputs = (command) => dynamo.commandCalls(command).map(({ args }) => args[0].input);

beforeEach(() => {
  dynamo.reset().resolves({});
});

test('a lone put or delete needs no transaction, but a lone add needs its token', async () => {
  await tables.write([put]);
  await tables.write([{ table: 'state', kind: 'delete', key }]);
  await tables.write([add]);
  expect(dynamo.calls().map(({ args }) => args[0].constructor)).toEqual([
    PutItemCommand,
    DeleteItemCommand,
    TransactWriteItemsCommand,
  ]);
});

test('a collision is sent again under the same token, and the next write has another', async () => {
  dynamo
    .on(TransactWriteItemsCommand)
    .rejectsOnce(cancelled('None', 'TransactionConflict'))
    .rejectsOnce(failure('TransactionInProgressException'))
    .resolves({});
  expect(await tables.write([put, add])).toBe('written');
  await tables.write([put, add]);
  const tokens = inputs(TransactWriteItemsCommand).map(({ ClientRequestToken }) => ClientRequestToken);
  expect(tokens.map((token) => token === tokens[0])).toEqual([true, true, true, false]);
});

test('a lone put that collides with a transaction is sent again', async () => {
  dynamo.on(PutItemCommand).rejectsOnce(failure('TransactionConflictException')).resolves({});
  expect(await tables.write([put])).toBe('written');
});

test('a failed condition is a conflict at once, even beside a collision', async () => {
  dynamo.rejects(cancelled('ConditionalCheckFailed', 'TransactionConflict'));
  expect(await tables.write([put, add])).toBe('conflict');
  expect(dynamo.calls()).toHaveLength(1);
});

test.each([
  ['endless collisions', cancelled('TransactionConflict'), 60],
  ['an invalid action', cancelled('ValidationError'), 1],
  ['a denial', failure('AccessDeniedException'), 1],
])('throws on %s', async (_, error, calls) => {
  dynamo.rejects(error);
  await expect(tables.write([put, add])).rejects.toMatchObject({ name: 'ServiceError', code: error.name });
  expect(dynamo.calls()).toHaveLength(calls);
});

test('a put whose first reply was lost finds its own item, and counts as written', async () => {
  dynamo.on(PutItemCommand).callsFake(async ({ Item }) => {
    throw failure('ConditionalCheckFailedException', { Item, $metadata: { attempts: 2 } });
  });
  expect(await tables.write([put])).toBe('written');
});

test("after a lost reply, another writer's item is no proof of a conflict", async () => {
  const Item = { writeId: { S: 'theirs' } };
  dynamo.rejects(failure('ConditionalCheckFailedException', { Item }));
  expect(await tables.write([put])).toBe('conflict');
  dynamo.rejects(failure('ConditionalCheckFailedException', { Item, $metadata: { attempts: 2 } }));
  await expect(tables.write([put])).rejects.toMatchObject({ name: 'ServiceError' });
});

test('reads are consistent, except from an index, and a page is fetched only when asked for', async () => {
  const LastEvaluatedKey = { pk: { S: 'P' } };
  dynamo.on(QueryCommand).resolvesOnce({ Items: [], LastEvaluatedKey }).resolves({ Items: [], LastEvaluatedKey });
  await tables.get('state', key);
  const pages = tables.query({ table: 'state', partition: 'P' });
  await pages.next();
  await pages.next();
  await tables.query({ table: 'audit', index: 'byDay', partition: '2027-01-01' }).next();
  expect(inputs(GetItemCommand)[0].ConsistentRead).toBe(true);
  expect(inputs(QueryCommand).map((input) => [input.ConsistentRead, input.ExclusiveStartKey])).toEqual([
    [true, undefined],
    [true, LastEvaluatedKey],
    [false, undefined],
  ]);
});
