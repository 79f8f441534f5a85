/** The stored mode, active or shadow, and since when no Karpenter has run. */

import type { Ownership } from '../model/ownership.ts';
import type { Context } from '../ports/context.ts';
import type { Tables, Write } from '../ports/tables.ts';
import type { Fields } from './format.ts';
import { ItemKind, type Reader } from './items.ts';
import { flag, number, object, oneOf, text, time } from './schemas.ts';

const KEY = { pk: 'CLUSTER', sk: 'OWNERSHIP' };
/** Apart from the mode's item, which must not change while an adoption is under way. */
const ABSENCE_KEY = { pk: 'CLUSTER', sk: 'KARPENTER_ABSENT' };

export const modeSchema = oneOf<Ownership['mode']>()(['active', 'shadow']);

const OWNERSHIP = new ItemKind({
  name: 'mode',
  format: 1,
  schema: object<Ownership>({
    mode: modeSchema,
    cause: text,
    since: time,
    handingBack: flag.optional(),
    yielded: flag,
    adopting: flag.optional(),
    revision: number,
  }),
  defaults: (fields) => ({ yielded: yieldedByHistory(fields), ...fields }),
});

/**
 * For an item from before `yielded` was stored. Only the first revision is that of a new tenon, and only `tenon release`
 * gives a cause that does not name Karpenter's object.
 */
function yieldedByHistory({ mode, revision, cause }: Fields): boolean {
  return mode === 'shadow' && Number(revision) > 1 && String(cause).startsWith("Karpenter's ");
}

const ABSENCE = new ItemKind({
  name: "note of Karpenter's absence",
  format: 1,
  schema: object<{ since: number }>({ since: time }),
});

/** Undefined until the relay has seen the whole cluster. */
export function readOwnership(tables: Tables): Promise<Ownership | undefined> {
  return OWNERSHIP.get(tables, KEY);
}

export async function isActive(tables: Tables): Promise<boolean> {
  return (await readOwnership(tables))?.mode === 'active';
}

/** Stores it, on condition that the item is still at this revision. */
export function ownershipWrite(ownership: Ownership): Write {
  const { revision } = ownership;
  return OWNERSHIP.put(KEY, { ...ownership, revision: revision + 1 }, revision);
}

/** Fails its transaction if the mode has changed since this was read. */
export function ownershipCheck({ revision }: Ownership): Write {
  return { table: 'state', kind: 'check', key: KEY, ifRevision: revision };
}

/** Undefined if Karpenter was running when it was last looked for. */
export async function readAbsentSince(reader: Reader): Promise<number | undefined> {
  return (await ABSENCE.getOrSkip(reader, ABSENCE_KEY))?.since;
}

export function absenceRemoval(): Write {
  return { table: 'state', kind: 'delete', key: ABSENCE_KEY };
}

export async function noteAbsence(context: Context, isAbsent: boolean): Promise<void> {
  if (isAbsent === ((await readAbsentSince(context)) !== undefined)) return;
  await context.tables.write([isAbsent ? ABSENCE.put(ABSENCE_KEY, { since: context.clock.now() }) : absenceRemoval()]);
}
