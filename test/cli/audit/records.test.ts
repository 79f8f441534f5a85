import { expect, test } from 'vitest';
import { csvLine } from '../../../cli/audit/csv.ts';
import { filterOf } from '../../../cli/audit/filter.ts';
import { listRecords } from '../../../cli/audit/records.ts';
import { auditWrite } from '../../../core/store/audit.ts';
import { FakeTables } from '../../../sim/cloud/tables.ts';

const NOW = Date.parse('2026-07-03T12:00:00Z');
const filter = (flags) => filterOf(flags, NOW, 400);

/** Claims `a`, `b` and `c` each have a record at the same time on each of three days. Pages hold two items. */
async function trail() {
  const tables = new FakeTables();
  for (const day of [1, 2, 3]) {
    for (const name of ['b', 'c', 'a']) {
      const names = {
        claimName: name,
        nodeName: `n-${name}`,
        instanceId: `i-${name}`,
        nodePool: name === 'c' ? 'gpu' : 'web',
      };
      const cause = { event: 'Deleting', reason: day === 2 ? 'Empty' : 'Drifted', message: `${name}${day}` };
      const record = { ...names, ...cause, at: `2026-07-0${day}T00:00:00.000Z` };
      await tables.write([auditWrite({ settings: { auditRetentionDays: 400 } }, record, 1)]);
    }
  }
  const asked = [];
  async function* query(question) {
    asked.push(`${question.index ?? 'table'} ${question.partition}`);
    for await (const page of tables.query(question)) {
      for (let start = 0; start < page.length; start += 2) yield page.slice(start, start + 2);
    }
  }
  async function list(flags, limit = 100) {
    const messages = [];
    const next = await listRecords({ tables: { query } }, filter(flags), limit, ({ message }) =>
      messages.push(message),
    );
    return { found: messages.join(' '), next };
  }
  return { list, asked };
}

test.each([
  [{}, 'c3 b3 a3', ['byDay 2026-07-03', 'byDay 2026-07-02']],
  [{ since: '2026-07-02', until: '2026-07-03' }, 'c2 b2 a2', ['byDay 2026-07-03', 'byDay 2026-07-02']],
  [{ claim: 'a' }, 'a3 a2 a1', ['table CLAIM#a']],
  [{ node: 'n-b', reason: 'empty' }, 'b2', ['byNode n-b']],
  [{ instance: 'i-c', oldestFirst: true }, 'c1 c2 c3', ['byInstance i-c']],
  [{ instance: 'i-c', pool: 'web' }, '', ['byInstance i-c']],
  [{ pool: 'gpu', since: '2d' }, 'c3 c2', ['byNodePool gpu']],
  [{ claim: 'a', event: 'launched' }, '', ['table CLAIM#a']],
])('%j reads only its own partitions', async (flags, want, partitions) => {
  const { list, asked } = await trail();
  expect(await list(flags)).toEqual({ found: want });
  expect(asked).toEqual(partitions);
});

test.each([1, 2, 4, 9])('pages of %i give each record once, though records share sort keys', async (limit) => {
  const { list } = await trail();
  for (const oldestFirst of [true, false]) {
    const flags = { since: '7d', oldestFirst };
    const pages = [await list(flags, limit)];
    while (pages.at(-1).next) pages.push(await list({ ...flags, after: pages.at(-1).next }, limit));
    const all = 'a1 b1 c1 a2 b2 c2 a3 b3 c3'.split(' ');
    expect(pages.map(({ found }) => found).join(' ')).toBe((oldestFirst ? all : all.reverse()).join(' '));
  }
});

test.each([
  ['90m', '2026-07-03T10:30:00Z'],
  ['1d12h', '2026-07-02T00:00:00Z'],
  ['2026-07-01', '2026-07-01T00:00:00Z'],
  ['2026-07-01T09:00Z', '2026-07-01T09:00:00Z'],
  [' 2026-07-01 09:00:00+02:00', '2026-07-01T07:00:00Z'],
  ['1970-01-01', '2025-05-22T12:00:00Z'],
])('--since %s', (since, want) => expect(filter({ since }).since).toBe(Date.parse(want)));

test.each([
  [{ since: '2026-02-30' }, 'is not a time'],
  [{ since: '2026-07-01T09:00' }, 'has no time zone'],
  [{ since: '1h', until: '2h' }, 'is not before --until'],
  [{ since: '2030-01-01' }, 'is in the future'],
  [{ claim: '' }, '--claim is empty'],
  [{ event: 'Lanched' }, 'there is no event'],
  [{ after: 'WyJDTEFJTS' }, 'is not a token'],
])('refuses %j', (flags, cause) => expect(() => filter(flags)).toThrow(cause));

test('text in CSV stays text, and numbers stay numbers', () => {
  expect(csvLine(['=1+1', '@a', '-b', 'a,"b"\nc', -0.5, undefined, { a: 1 }])).toBe(
    `'=1+1,'@a,'-b,"a,""b""\\u000ac",-0.5,,"{""a"":1}"`,
  );
});

test('takes names as `kubectl get -o name` prints them', async () => {
  const { list } = await trail();
  expect((await list({ claim: 'nodeclaim.karpenter.sh/a' })).found).toBe('a3 a2 a1');
  expect((await list({ node: 'node/n-b' })).found).toBe('b3 b2 b1');
  expect(() => filter({ node: 'node/' })).toThrow('--node is empty');
});
