import { compareText } from '../../core/base/collections.ts';
import { ServiceError } from '../../core/base/errors.ts';
import { memo } from '../../core/base/memo.ts';
import {
  AUDIT_INDEXES,
  type Item,
  type Key,
  MAX_ITEM_BYTES,
  MAX_TRANSACTION_BYTES,
  MAX_TRANSACTION_WRITES,
  type Query,
  type TableName,
  type Tables,
  type Write,
} from '../../core/ports/tables.ts';
import { frozen } from '../frozen.ts';
import { itemBytes } from './item-size.ts';

const MAX_PAGE_BYTES = 1024 * 1024;

export interface Page {
  readonly items: readonly Item[];
  readonly bytes: number;
  readonly isLast: boolean;
}

/** What one write would do to its item. */
export interface ItemChange {
  readonly write: Write;
  readonly key: Key;
  readonly before: Item | undefined;
  readonly after: Item | undefined;
  readonly meetsCondition: boolean;
}

/**
 * What DynamoDB stores: isolated transactions, its size limits and its paging. Expired items stay, as they may for
 * days. Handlers reach it through `DynamoDb`, which adds the limits on load.
 */
export class FakeTables implements Tables {
  /** Told of each audit record, once the whole of its transaction is stored. */
  onAudit: (record: Item) => void = () => {};

  readonly #tables = { state: new Partitions(), audit: new Partitions() };
  #auditIndexes = new Partitions();

  async get(table: TableName, key: Key): Promise<Item | undefined> {
    return this.item(table, key);
  }

  /** Each page is read when it is asked for, so a long query is no snapshot. */
  async *query(query: Query): AsyncGenerator<readonly Item[]> {
    let page: Page | undefined;
    do {
      page = this.page(query, page?.items.at(-1));
      yield page.items;
    } while (!page.isLast);
  }

  async write(writes: readonly Write[]): Promise<'written' | 'conflict'> {
    const changes = this.changesOf(writes);
    if (!changes.every((change) => change.meetsCondition)) return 'conflict';
    this.commit(changes);
    return 'written';
  }

  item(table: TableName, key: Key): Item | undefined {
    return this.#tables[table].get(key.pk, key);
  }

  page({ table, index, partition, from = '', to, descending }: Query, last?: Key): Page {
    const sorted = index ? this.#auditIndexes.of(`${index}/${partition}`) : this.#tables[table].of(partition);
    const isAhead = (item: Item): boolean => !last || compareKeys(item, last) * (descending ? -1 : 1) > 0;
    const start = firstWhere(sorted, (item) => item.sk >= from && (descending || isAhead(item)));
    const end = firstWhere(sorted, (item) => item.sk > (to ?? item.sk) || (descending === true && !isAhead(item)));
    const rest = descending ? sorted.slice(start, end).reverse() : sorted.slice(start, end);
    let bytes = 0;
    for (const [count, item] of rest.entries()) {
      const more = bytes + itemBytes(item);
      if (more > MAX_PAGE_BYTES) return { items: rest.slice(0, count), bytes, isLast: false };
      bytes = more;
    }
    return { items: rest, bytes, isLast: true };
  }

  /** Changes nothing. Throws if the request is past one of DynamoDB's size limits. */
  changesOf(writes: readonly Write[]): ItemChange[] {
    const changes = writes.map((write) => {
      const key = write.kind === 'put' ? write.item : write.key;
      const before = this.item(write.table, key);
      return { write, key, before, after: itemAfter(write, before), meetsCondition: meetsCondition(write, before) };
    });
    checkLimits(changes);
    return changes;
  }

  commit(changes: readonly ItemChange[]): void {
    for (const { write, before, after } of changes) this.#replace(write.table, before, after);
    for (const { write, after } of changes) if (write.table === 'audit' && after) this.onAudit(after);
  }

  /** Everything in a table, in key order. It also serves as a backup. */
  items(table: TableName): Item[] {
    return this.#tables[table].all();
  }

  /** Replaces a table by a backup, or by an empty one. */
  restore(table: TableName, items: readonly Item[] = []): void {
    this.#tables[table] = new Partitions();
    if (table === 'audit') this.#auditIndexes = new Partitions();
    for (const item of items) this.#replace(table, undefined, frozen(item));
  }

  #replace(table: TableName, before: Item | undefined, after: Item | undefined): void {
    if (after) this.#tables[table].put(after.pk, after);
    else if (before) this.#tables[table].delete(before.pk, before);
    if (table !== 'audit') return;
    if (before) for (const partition of indexPartitionsOf(before)) this.#auditIndexes.delete(partition, before);
    if (after) for (const partition of indexPartitionsOf(after)) this.#auditIndexes.put(partition, after);
  }
}

/** Where an audit record is in the indexes, such as `byDay/2027-01-06`. */
export function indexPartitionsOf(record: Item): string[] {
  return Object.entries(AUDIT_INDEXES).flatMap(([index, attribute]) =>
    record[attribute] ? [`${index}/${record[attribute]}`] : [],
  );
}

/** Items by partition, each kept in order, so that a query costs what it returns. */
class Partitions {
  readonly #items = new Map<string, Item[]>();

  of(partition: string): readonly Item[] {
    return this.#items.get(partition) ?? [];
  }

  all(): Item[] {
    return [...this.#items.keys()].sort(compareText).flatMap((partition) => this.of(partition));
  }

  get(partition: string, key: Key): Item | undefined {
    const { at, count } = locate(this.of(partition), key);
    return count > 0 ? this.of(partition)[at] : undefined;
  }

  put(partition: string, item: Item): void {
    const items = memo(this.#items, partition, () => []);
    const { at, count } = locate(items, item);
    items.splice(at, count, item);
  }

  delete(partition: string, key: Key): void {
    const items = this.#items.get(partition) ?? [];
    const { at, count } = locate(items, key);
    items.splice(at, count);
    if (items.length === 0) this.#items.delete(partition);
  }
}

/** Only in an index can two items of one partition have the same `sk`. */
function compareKeys(a: Key, b: Key): number {
  return compareText(a.sk, b.sk) || compareText(a.pk, b.pk);
}

function locate(sorted: readonly Item[], key: Key): { readonly at: number; readonly count: 0 | 1 } {
  const at = firstWhere(sorted, (item) => compareKeys(item, key) >= 0);
  const found = sorted[at];
  return { at, count: found && compareKeys(found, key) === 0 ? 1 : 0 };
}

/** A binary search, for a test that holds from some item on. Gives the length if it holds for none. */
function firstWhere(sorted: readonly Item[], holds: (item: Item) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(sorted[middle] as Item)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function itemAfter(write: Write, before: Item | undefined): Item | undefined {
  switch (write.kind) {
    case 'put':
      return frozen(write.item);
    case 'delete':
      return undefined;
    case 'check':
      return before;
    case 'add': {
      const sums = Object.entries(write.amounts).map(([name, amount]) => [name, Number(before?.[name] ?? 0) + amount]);
      return frozen({ ...before, pk: write.key.pk, sk: write.key.sk, ...Object.fromEntries(sums) });
    }
  }
}

function meetsCondition(write: Write, before: Item | undefined): boolean {
  if (write.kind === 'add' || write.ifRevision === undefined) return true;
  return write.ifRevision === 0 ? before === undefined : before?.revision === write.ifRevision;
}

function checkLimits(changes: readonly ItemChange[]): void {
  const refuse = (message: string): never => {
    throw new ServiceError('ValidationException', message);
  };
  if (changes.length > MAX_TRANSACTION_WRITES) refuse(`a transaction has at most ${MAX_TRANSACTION_WRITES} actions`);
  const keys = new Set(changes.map(({ write, key }) => `${write.table}\n${key.pk}\n${key.sk}`));
  if (keys.size < changes.length) refuse('a transaction cannot have several actions on one item');
  let totalBytes = 0;
  for (const { write, key, after } of changes) {
    if (key.pk === '' || key.sk === '') refuse('a key attribute cannot be empty');
    if (!after || write.kind === 'check') continue;
    if (itemBytes(after) > MAX_ITEM_BYTES) refuse('item size has exceeded the maximum allowed size');
    totalBytes += itemBytes(after);
  }
  if (totalBytes > MAX_TRANSACTION_BYTES) refuse('transaction size has exceeded the maximum allowed size');
}
