import { beforeEach, expect, test } from 'vitest';
import type { Tables } from '../../core/ports/tables.ts';

const key = { pk: 'P', sk: 'one' };
const other = { pk: 'P', sk: 'two' };
const put = (item, ifRevision?) => ({ table: 'state', kind: 'put', item, ifRevision });

export function tablesContract(create) {
  let tables: Tables;
  beforeEach(async () => {
    tables = await create();
  });
  const pagesOf = async (query) => {
    const pages = [];
    for await (const page of tables.query(query)) pages.push(page.map(({ sk }) => sk));
    return pages;
  };

  test('an item comes back as its JSON would', async () => {
    const item = {
      ...key,
      text: '',
      none: null,
      list: [1.5, { deep: true, gone: undefined }],
      big: 2 ** 60,
      tiny: 9.6e-9,
      gone: undefined,
    };
    expect(await tables.get('state', key)).toBeUndefined();
    await tables.write([put(item, 0)]);
    expect(await tables.get('state', key)).toStrictEqual(JSON.parse(JSON.stringify(item)));
    expect(await tables.get('audit', key)).toBeUndefined();
  });

  test.each([
    ['put', 0, 'conflict'],
    ['put', 2, 'conflict'],
    ['put', 1, 'written'],
    ['put', undefined, 'written'],
    ['delete', 0, 'conflict'],
    ['delete', 2, 'conflict'],
    ['delete', 1, 'written'],
    ['check', 0, 'conflict'],
    ['check', 2, 'conflict'],
    ['check', 1, 'written'],
  ])('%s at revision %s of an item at 1: %s, alone or with others', async (kind, ifRevision, outcome) => {
    const write = { table: 'state', kind, key, item: { ...key, revision: 2 }, ifRevision };
    const left = outcome === 'conflict' ? 1 : { put: 2, check: 1 }[kind];
    for (const others of [[], [{ table: 'audit', kind: 'put', item: other }]]) {
      await tables.write([put({ ...key, revision: 1 })]);
      expect(await tables.write([...others, write])).toBe(outcome);
      expect((await tables.get('state', key))?.revision).toBe(left);
    }
    expect(await tables.get('audit', other)).toEqual(outcome === 'written' ? other : undefined);
  });

  test('a missing item is at revision 0 only', async () => {
    expect(await tables.write([put(key, 1)])).toBe('conflict');
    expect(await tables.write([{ table: 'state', kind: 'check', key, ifRevision: 0 }])).toBe('written');
    expect(await tables.write([{ table: 'state', kind: 'delete', key }])).toBe('written');
    expect(await tables.write([])).toBe('written');
  });

  test('additions create the item and its attributes, under any name', async () => {
    const add = (amounts) => tables.write([{ table: 'state', kind: 'add', key, amounts }]);
    await add({});
    expect(await tables.get('state', key)).toEqual(key);
    await add({ 'nvidia.com/gpu': 4, count: 1 });
    await add({ 'nvidia.com/gpu': -1, memory: 2 ** 40 });
    expect(await tables.get('state', key)).toEqual({ ...key, 'nvidia.com/gpu': 3, count: 1, memory: 2 ** 40 });
  });

  test.each([
    [{}, 'abcd'],
    [{ from: 'b' }, 'bcd'],
    [{ to: 'b' }, 'ab'],
    [{ from: 'b', to: 'c' }, 'bc'],
    [{ from: '', to: 'c', descending: true }, 'cba'],
    [{ from: 'c', to: 'b' }, ''],
  ])('query %j gives "%s"', async (range, want) => {
    await tables.write([...[...'cadb'].map((sk) => put({ pk: 'P', sk })), put({ pk: 'Q', sk: 'b' })]);
    expect((await pagesOf({ table: 'state', partition: 'P', ...range })).flat().join('')).toBe(want);
  });

  test('an index holds the items that have its attribute', async () => {
    const items = [
      { pk: 'A', sk: '2', nodePool: 'web' },
      { pk: 'B', sk: '1', nodePool: 'web' },
      { pk: 'C', sk: '3' },
    ];
    await tables.write(items.map((item) => ({ table: 'audit', kind: 'put', item })));
    expect((await pagesOf({ table: 'audit', index: 'byNodePool', partition: 'web' })).flat()).toEqual(['1', '2']);
  });

  test('a partition of over a megabyte comes in pages', async () => {
    for (const sk of 'abcde') await tables.write([put({ pk: 'P', sk, filler: 'x'.repeat(300_000) })]);
    const pages = await pagesOf({ table: 'state', partition: 'P' });
    expect(pages.length).toBeGreaterThan(1);
    expect(pages.flat().join('')).toBe('abcde');
  });

  test.each([
    ['two writes to one item', [put(key), put(key)]],
    ['101 writes', Array.from({ length: 101 }, (_, index) => put({ pk: 'P', sk: `${index}` }))],
    ['an item over 400 KB', [put({ ...key, filler: 'x'.repeat(420_000) })]],
  ])('refuses %s', async (_, writes) => {
    await expect(tables.write(writes)).rejects.toMatchObject({ name: 'ServiceError', code: 'ValidationException' });
  });
}
