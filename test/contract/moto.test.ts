import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { describe } from 'vitest';
import { AUDIT_INDEXES } from '../../core/ports/tables.ts';
import { s3Bucket } from '../../infra/aws/bucket.ts';
import { sqsQueues } from '../../infra/aws/queues.ts';
import { dynamoTables } from '../../infra/aws/tables.ts';
import { bucketContract } from './bucket.ts';
import { MOTO, motoOptions, uniqueName } from './moto.ts';
import { queuesContract } from './queues.ts';
import { tablesContract } from './tables.ts';

async function createTable(client, indexes) {
  const TableName = uniqueName();
  const keyedBy = (AttributeName) => [
    { AttributeName, KeyType: 'HASH' },
    { AttributeName: 'sk', KeyType: 'RANGE' },
  ];
  const secondary = Object.entries(indexes).map(([IndexName, attribute]) => ({
    IndexName,
    KeySchema: keyedBy(attribute),
    Projection: { ProjectionType: 'ALL' },
  }));
  await client.send(
    new CreateTableCommand({
      TableName,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: keyedBy('pk'),
      AttributeDefinitions: ['pk', 'sk', ...Object.values(indexes)].map((AttributeName) => ({
        AttributeName,
        AttributeType: 'S',
      })),
      GlobalSecondaryIndexes: secondary.length > 0 ? secondary : undefined,
    }),
  );
  return TableName;
}

describe.skipIf(!MOTO)('DynamoDB on moto', () =>
  tablesContract(async () => {
    const client = new DynamoDBClient(motoOptions);
    return dynamoTables(client, {
      state: await createTable(client, {}),
      audit: await createTable(client, AUDIT_INDEXES),
    });
  }),
);

describe.skipIf(!MOTO)('S3 on moto', () =>
  bucketContract(async () => {
    const client = new S3Client({ ...motoOptions, forcePathStyle: true });
    const Bucket = uniqueName();
    await client.send(new CreateBucketCommand({ Bucket }));
    return s3Bucket(client, Bucket);
  }),
);

describe.skipIf(!MOTO)('SQS on moto', () =>
  queuesContract(async () => {
    const client = new SQSClient(motoOptions);
    const createQueue = async () => (await client.send(new CreateQueueCommand({ QueueName: uniqueName() }))).QueueUrl;
    const urls = { provision: await createQueue(), lifecycle: await createQueue() };
    const drain = async (queue) => {
      const { Messages = [] } = await client.send(
        new ReceiveMessageCommand({ QueueUrl: urls[queue], MaxNumberOfMessages: 10 }),
      );
      return Messages.length === 0 ? [] : [...Messages.map(({ Body }) => Body), ...(await drain(queue))];
    };
    return { queues: sqsQueues(client, urls), drain };
  }),
);
