import { expect, test, vi } from 'vitest';
import { dynamoTables } from '../../../infra/aws/tables.ts';
import { VirtualClock } from '../../../sim/clock.ts';
import { between, seededRandom } from '../../../sim/random.ts';

const clock = new VirtualClock();
vi.mock('node:timers/promises', async (original) => ({ ...(await original()), setTimeout: (ms) => clock.sleep(ms) }));

/** A transaction holds its item for 10 to 20 ms, and any that meets it meanwhile is cancelled. */
function contendedItem(random) {
  const item = { isHeld: false, writes: 0, send };
  async function send() {
    await clock.sleep(between(random, [1, 5]));
    if (item.isHeld) {
      const fields = { name: 'TransactionCanceledException', CancellationReasons: [{ Code: 'TransactionConflict' }] };
      throw Object.assign(new Error('cancelled'), fields);
    }
    item.isHeld = true;
    await clock.sleep(between(random, [10, 20]));
    item.isHeld = false;
    item.writes++;
  }
  return item;
}

test.each([100, 100, 100, 300].map((writers, seed) => ({ writers, seed })))(
  "$writers writers of one pool's counters all get through, in time for the interruption function (seed $seed)",
  async ({ writers, seed }) => {
    const random = seededRandom(seed, 'contention');
    vi.spyOn(Math, 'random').mockImplementation(random);
    const item = contendedItem(random);
    const tables = dynamoTables(item, { state: 'state', audit: 'audit' });
    const release = { table: 'state', kind: 'add', key: { pk: 'USAGE', sk: 'default' }, amounts: { nodes: -1 } };
    await clock.run(Promise.all(Array.from({ length: writers }, () => tables.write([release]))), 15_000);
    expect(item.writes).toBe(writers);
  },
);
