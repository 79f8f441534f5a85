/** What all stored items have in common. */

import { SECOND_MS } from '../base/time.ts';
import type { Item, Key, Tables } from '../ports/tables.ts';

export const FORMAT = 1;

export function encodeItem(key: Key, fields: object): Item {
  return { ...fields, ...key, format: FORMAT };
}

/** Only tenon writes these items, so their format number stands in for a schema. Counters have none. */
export function decodeItem<T>({ pk, sk, format = FORMAT, ...fields }: Item): T {
  if (format !== FORMAT) throw new Error(`item ${pk} ${sk} has format ${format}: deploy the release that wrote it`);
  return fields as T;
}

export async function readItem<T>(tables: Tables, key: Key): Promise<T | undefined> {
  const item = await tables.get('state', key);
  return item && decodeItem<T>(item);
}

export async function readPartition(tables: Tables, partition: string): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of tables.query({ table: 'state', partition })) items.push(...page);
  return items;
}

/** The value of `expiresAt` for an item that is wanted until this time. */
export function expiry(untilMs: number): number {
  return Math.ceil(untilMs / SECOND_MS);
}
