/** The stored reason for each node that stays. */

import pMap from 'p-map';
import type { Key, Tables, Write } from '../ports/tables.ts';
import type { Cause } from '../state/claim.ts';
import { decodeItem, encodeItem, readPartition } from '../state/items.ts';

const PARTITION = 'STAY';
/** One budget's change rewords the reason of a whole pool. What is left over waits for later passes. */
const MAX_WRITES_PER_PASS = 250;
const CONCURRENCY = 10;

export interface Stay extends Cause {
  readonly nodeName: string;
  /** When this reason first applied. */
  readonly since: number;
  /** The consolidation search gave it, so it stands until the next search. */
  readonly searched: boolean;
}

export type StayNow = Omit<Stay, 'since'>;

/** In order of node name. */
export async function readStays(tables: Tables): Promise<Stay[]> {
  return (await readPartition(tables, PARTITION)).map(decodeItem<Stay>);
}

/** Writes what differs from `stored`. */
export async function saveStays(
  tables: Tables,
  stays: readonly StayNow[],
  stored: readonly Stay[],
  now: number,
): Promise<void> {
  const before = new Map(stored.map((stay) => [stay.nodeName, stay]));
  const isSameKind = ({ nodeName, reason }: StayNow): boolean => before.get(nodeName)?.reason === reason;
  const changed = stays
    .filter((stay) => !isSameKind(stay) || before.get(stay.nodeName)?.message !== stay.message)
    .sort((a, b) => Number(isSameKind(a)) - Number(isSameKind(b)))
    .slice(0, MAX_WRITES_PER_PASS);
  const puts = changed.map((stay): Write => {
    const since = isSameKind(stay) ? before.get(stay.nodeName)?.since : now;
    return { table: 'state', kind: 'put', item: encodeItem(keyOf(stay), { ...stay, since }) };
  });
  const staying = new Set(stays.map(({ nodeName }) => nodeName));
  const gone = stored.filter(({ nodeName }) => !staying.has(nodeName)).slice(0, MAX_WRITES_PER_PASS);
  const deletes = gone.map((stay): Write => ({ table: 'state', kind: 'delete', key: keyOf(stay) }));
  await pMap([...puts, ...deletes], (write) => tables.write([write]), { concurrency: CONCURRENCY });
}

function keyOf({ nodeName }: StayNow): Key {
  return { pk: PARTITION, sk: nodeName };
}
