import { randomUUID } from 'node:crypto';
import {
  type ConditionalCheckFailedException,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type TransactionCanceledException,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import { ServiceError } from '../../core/base/errors.ts';
import type { TableName, Tables, Write } from '../../core/ports/tables.ts';
import { backOff } from './backoff.ts';
import { within } from './deadline.ts';
import {
  conditionOn,
  keyAttributes,
  toAction,
  toAttributes,
  toItem,
  toQueryInput,
  WRITE_ID,
} from './table-requests.ts';

const TIME_LIMIT_MS = 15_000;
/**
 * Transactions on one item, such as a pool's limit counters, go through one at a time, and hundreds of handlers may be
 * at it. The waits between these attempts add up to about 14 s, within the shortest function's time limit. The last
 * collision is thrown.
 */
const MAX_WRITE_ATTEMPTS = 60;
/** Errors and cancellation reasons that say nothing about a write's conditions, and that the SDK does not retry. */
const COLLISIONS: ReadonlySet<string | undefined> = new Set([
  'TransactionConflictException',
  'TransactionInProgressException',
  'TransactionConflict',
  'ThrottlingError',
  'ProvisionedThroughputExceeded',
]);

export function dynamoTables(client: DynamoDBClient, names: Readonly<Record<TableName, string>>): Tables {
  /** A lone put or delete needs no transaction, which costs double. A lone add does: only its token stops a repeat. */
  function send(writes: readonly Write[], id: string, options: { abortSignal: AbortSignal }): Promise<unknown> {
    const lone = writes.length === 1 ? writes[0] : undefined;
    if (lone?.kind === 'put') {
      const Item = toAttributes(lone.ifRevision === undefined ? lone.item : { ...lone.item, [WRITE_ID]: id });
      const input = { TableName: names[lone.table], Item, ...conditionOn(lone.ifRevision) };
      return client.send(new PutItemCommand({ ...input, ReturnValuesOnConditionCheckFailure: 'ALL_OLD' }), options);
    }
    if (lone?.kind === 'delete') {
      const input = { TableName: names[lone.table], Key: keyAttributes(lone.key), ...conditionOn(lone.ifRevision) };
      return client.send(new DeleteItemCommand(input), options);
    }
    const TransactItems = writes.map((write) => toAction(write, names[write.table]));
    return client.send(new TransactWriteItemsCommand({ TransactItems, ClientRequestToken: id }), options);
  }

  return {
    async get(table, key) {
      const command = new GetItemCommand({ TableName: names[table], Key: keyAttributes(key), ConsistentRead: true });
      const { Item } = await within(TIME_LIMIT_MS, (options) => client.send(command, options));
      return Item && toItem(Item);
    },

    async *query(query) {
      // DynamoDB refuses an empty range.
      if (query.to === '' || (query.to !== undefined && (query.from ?? '') > query.to)) return;
      let input = toQueryInput(query, names[query.table]);
      do {
        const page = await within(TIME_LIMIT_MS, (options) => client.send(new QueryCommand(input), options));
        yield (page.Items ?? []).map(toItem);
        input = { ...input, ExclusiveStartKey: page.LastEvaluatedKey };
      } while (input.ExclusiveStartKey);
    },

    async write(writes) {
      if (writes.length === 0) return 'written';
      const id = randomUUID();
      for (let attempt = 1; ; attempt++) {
        try {
          await within(TIME_LIMIT_MS, (options) => send(writes, id, options));
          return 'written';
        } catch (error) {
          const outcome = error instanceof ServiceError ? outcomeOf(error, id) : 'failed';
          if (outcome === 'written' || outcome === 'conflict') return outcome;
          if (outcome === 'failed' || attempt === MAX_WRITE_ATTEMPTS) throw error;
          await backOff(attempt);
        }
      }
    },
  };
}

function outcomeOf({ code, cause }: ServiceError, id: string): 'written' | 'conflict' | 'collision' | 'failed' {
  if (code === 'ConditionalCheckFailedException') {
    const { Item, $metadata } = cause as ConditionalCheckFailedException;
    if (Item?.[WRITE_ID]?.S === id) return 'written';
    // After the SDK's own retry, an earlier attempt may have been written and since replaced. `conflict` would deny that.
    return ($metadata.attempts ?? 1) > 1 ? 'failed' : 'conflict';
  }
  if (code !== 'TransactionCanceledException') return COLLISIONS.has(code) ? 'collision' : 'failed';
  const reasons = ((cause as TransactionCanceledException).CancellationReasons ?? []).map(({ Code }) => Code);
  if (reasons.includes('ConditionalCheckFailed')) return 'conflict';
  return reasons.some((reason) => COLLISIONS.has(reason)) ? 'collision' : 'failed';
}
