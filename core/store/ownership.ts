/** The stored mode: active or shadow. */

import type { Ownership } from '../model/ownership.ts';
import type { Context } from '../ports/context.ts';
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

const ABSENCE_KEY = { pk: 'CLUSTER', sk: 'KARPENTER_ABSENT' };

/** Undefined if Karpenter was running when it was last looked for. */
export async function readAbsentSince(tables: Tables): Promise<number | undefined> {
  return (await readItem<{ since: number }>(tables, ABSENCE_KEY))?.since;
}

export function absenceRemoval(): Write {
  return { table: 'state', kind: 'delete', key: ABSENCE_KEY };
}

export async function noteAbsence({ tables, clock }: Context, isAbsent: boolean): Promise<void> {
  if (isAbsent === ((await readAbsentSince(tables)) !== undefined)) return;
  const item = encodeItem(ABSENCE_KEY, { since: clock.now() });
  await tables.write([isAbsent ? { table: 'state', kind: 'put', item } : absenceRemoval()]);
}
