import { describe } from 'vitest';
import { VirtualClock } from '../../sim/clock.ts';
import { FakeBucket } from '../../sim/cloud/bucket.ts';
import { FakeQueues } from '../../sim/cloud/queues.ts';
import { FakeTables } from '../../sim/cloud/tables.ts';
import { bucketContract } from './bucket.ts';
import { queuesContract } from './queues.ts';
import { tablesContract } from './tables.ts';

describe('simulated tables', () => tablesContract(() => new FakeTables()));

describe('simulated bucket', () => bucketContract(() => new FakeBucket()));

describe('simulated queues', () =>
  queuesContract(() => {
    const queues = new FakeQueues(new VirtualClock());
    return { queues, drain: (queue) => queues.receive(queue, Infinity).map(({ body }) => body) };
  }));
