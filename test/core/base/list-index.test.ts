import { expect, test } from 'vitest';
import { groupBy } from '../../../core/base/collections.ts';
import { grouping, inListOrder, selection } from '../../../core/base/list-index.ts';
import { seededRandom } from '../../../sim/random.ts';

interface Item {
  readonly id: number;
  readonly key?: string;
}

const itemsOf = (count: number): Item[] => Array.from({ length: count }, (_, id) => ({ id, key: `k${id % 50}` }));
const idsOf = (items: readonly Item[] = []): string => items.map(({ id }) => id).join();

test.each([1, 2, 3])('each list of a series is grouped as if afresh (seed %i)', (seed) => {
  const random = seededRandom(seed);
  const below = (limit: number): number => Math.floor(random() * limit);
  const byKey = grouping(({ key }: Item) => key);
  const byDigit = grouping(({ id }: Item) => [...String(id)]);
  const even = selection(({ id }: Item) => id % 2 === 0);
  const lists = [itemsOf(600)];
  let id = 600;
  for (let step = 0; step < 120; step++) {
    // From an older list too, as a planned change starts from a snapshot that is no longer the last list seen.
    const list = [...(lists.at(-1 - below(Math.min(3, lists.length))) ?? [])];
    for (let edits = below(step % 40 === 39 ? 900 : 30); edits > 0; edits--) {
      const [taken] = list.splice(below(list.length), below(3) > 0 ? 1 : 0);
      const fresh = { id: id++, key: below(10) > 0 ? `k${below(70)}` : undefined };
      if (below(3) > 0) list.splice(below(list.length + 1), 0, taken && below(20) === 0 ? taken : fresh);
    }
    lists.push(list);
    for (const asked of [list, lists[below(lists.length)] ?? []]) {
      const afresh = groupBy(asked, ({ key }) => key);
      afresh.delete(undefined);
      expect(byKey(asked).all().map(idsOf)).toEqual([...afresh.values()].map(idsOf));
      expect(idsOf(byKey(asked).get('k60'))).toBe(idsOf(afresh.get('k60')));
      expect(idsOf(byDigit(asked).get('7'))).toBe(idsOf(asked.filter((it) => String(it.id).includes('7'))));
      expect(idsOf(even(asked))).toBe(idsOf(asked.filter((it) => it.id % 2 === 0)));
      const some = (lists[below(lists.length)] ?? []).filter((it) => it.id % 9 === 0).reverse();
      const [chosen, present] = [new Set(some), new Set(asked)];
      const ordered = [...asked.filter((it) => chosen.has(it)), ...some.filter((it) => !present.has(it))];
      expect(idsOf(inListOrder(asked, some))).toBe(idsOf(ordered));
    }
  }
});

test('only the items that changed are read again, and other groups stay the same arrays', () => {
  const read: number[] = [];
  const byKey = grouping(({ id, key }: Item) => (read.push(id) ? key : undefined));
  const first = itemsOf(1000);
  const before = byKey(first).get('k1');
  read.length = 0;
  const second = first.with(500, { id: 1000, key: 'k2' });
  expect(byKey(second).get('k1')).toBe(before);
  expect(read).toEqual([500, 1000]);
  expect(byKey([...second]).get('k2')).toBe(byKey(second).get('k2'));
});
