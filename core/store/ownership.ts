/** The stored mode: active or shadow. */

import type { Ownership } from '../model/ownership.ts';
import type { Tables, Write } from '../ports/tables.ts';
import { encodeItem, readItem } from './items.ts';

const KEY = { pk: 'CLUSTER', sk: 'OWNERSHIP' };

/** Undefined until the relay has seen the whole cluster. */
export function readOwnership(tables: Tables): Promise<Ownership | undefined> {
  return readItem<Ownership>(tables, KEY);
}

export async function isActive(tables: Tables): Promise<boolean> {
  return (await readOwnership(tables))?.mode === 'active';
}

/**
 * Whether shadow mode ends by itself once Karpenter is gone. An item without the field says so by its history: only the
 * first revision is that of a new tenon, and only `tenon release` gives a cause that does not name Karpenter's object.
 */
export function hasYielded({ mode, yielded, cause, revision }: Ownership): boolean {
  return mode === 'shadow' && (yielded ?? (revision > 1 && cause.startsWith("Karpenter's ")));
}

/** Stores it, on condition that the item is still at this revision. */
export function ownershipWrite(ownership: Ownership): Write {
  const { revision } = ownership;
  const item = encodeItem(KEY, { ...ownership, revision: revision + 1 });
  return { table: 'state', kind: 'put', item, ifRevision: revision };
}

/** Fails its transaction if the mode has changed since this was read. */
export function ownershipCheck({ revision }: Ownership): Write {
  return { table: 'state', kind: 'check', key: KEY, ifRevision: revision };
}
