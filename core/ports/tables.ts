/** The two DynamoDB tables: state and audit. */

export type TableName = 'state' | 'audit';

/** The audit table's indexes, each with the attribute that partitions it. All are sorted by `sk`, and hold whole items. */
export const AUDIT_INDEXES = {
  byDay: 'day',
  byNodePool: 'nodePool',
  byInstance: 'instanceId',
  byNode: 'nodeName',
} as const;

/** DynamoDB's limits. */
export const MAX_TRANSACTION_WRITES = 100;
export const MAX_TRANSACTION_BYTES = 4 * 1024 * 1024;
export const MAX_ITEM_BYTES = 400 * 1024;

export interface Key {
  readonly pk: string;
  readonly sk: string;
}

/**
 * JSON values only; attributes that are `undefined` are left out. `expiresAt`, in seconds, is both tables' TTL attribute.
 * DynamoDB deletes expired items days late, so a reader that cares checks it.
 */
export type Item = Key & Readonly<Record<string, unknown>>;

/** `ifRevision` is what the stored item's `revision` attribute must be, or 0 if there must be no item. */
export type Write = { readonly table: TableName } & (
  | { readonly kind: 'put'; readonly item: Item; readonly ifRevision?: number }
  | { readonly kind: 'delete'; readonly key: Key; readonly ifRevision?: number }
  | { readonly kind: 'check'; readonly key: Key; readonly ifRevision: number }
  /** Adds to numeric attributes, creating the item and the attributes as needed. */
  | { readonly kind: 'add'; readonly key: Key; readonly amounts: Readonly<Record<string, number>> }
);

export interface Query {
  readonly table: TableName;
  /** Reads from an index are eventually consistent. All others are strongly consistent. */
  readonly index?: keyof typeof AUDIT_INDEXES;
  readonly partition: string;
  /** Inclusive bounds on `sk`. */
  readonly from?: string;
  readonly to?: string;
  readonly descending?: boolean;
}

export interface Tables {
  get(table: TableName, key: Key): Promise<Item | undefined>;
  /** Pages, fetched as they are asked for. */
  query(query: Query): AsyncIterable<readonly Item[]>;
  /**
   * All or nothing, with one write for each item. `conflict` means that a condition failed.
   * A transaction that only collided with another is retried. If this throws, it may still have been written.
   */
  write(writes: readonly Write[]): Promise<'written' | 'conflict'>;
}
