/** The stored reason for each node that stays. */

import pMap from 'p-map';
import type { Cause } from '../model/claim.ts';
import type { Key, Tables, Write } from '../ports/tables.ts';
import { decodeItem, encodeItem, readPartition } from './items.ts';

const PARTITION = 'STAY';
/** One budget's change rewords the reason of a whole pool. What is left over waits for later passes. */
const MAX_WRITES_PER_PASS = 250;
const CONCURRENCY = 10;

export interface StoredBlocker extends Cause {
  readonly nodeName: string;
  /** When this reason first applied. */
  readonly since: number;
  /** The consolidation search gave it, so it stands until the next search. */
  readonly searched: boolean;
}

export type CurrentBlocker = Omit<StoredBlocker, 'since'>;

/** In order of node name. */
export async function readBlockers(tables: Tables): Promise<StoredBlocker[]> {
  return (await readPartition(tables, PARTITION)).map(decodeItem<StoredBlocker>);
}

/** Writes what differs from `stored`. */
export async function saveBlockers(
  tables: Tables,
  storedBlockers: readonly CurrentBlocker[],
  stored: readonly StoredBlocker[],
  now: number,
): Promise<void> {
  const before = new Map(stored.map((storedBlocker) => [storedBlocker.nodeName, storedBlocker]));
  const isSameKind = ({ nodeName, reason }: CurrentBlocker): boolean => before.get(nodeName)?.reason === reason;
  const changed = storedBlockers
    .filter(
      (storedBlocker) =>
        !isSameKind(storedBlocker) || before.get(storedBlocker.nodeName)?.message !== storedBlocker.message,
    )
    .sort((a, b) => Number(isSameKind(a)) - Number(isSameKind(b)))
    .slice(0, MAX_WRITES_PER_PASS);
  const puts = changed.map((storedBlocker): Write => {
    const since = isSameKind(storedBlocker) ? before.get(storedBlocker.nodeName)?.since : now;
    return { table: 'state', kind: 'put', item: encodeItem(keyOf(storedBlocker), { ...storedBlocker, since }) };
  });
  const staying = new Set(storedBlockers.map(({ nodeName }) => nodeName));
  const gone = stored.filter(({ nodeName }) => !staying.has(nodeName)).slice(0, MAX_WRITES_PER_PASS);
  const deletes = gone.map((storedBlocker): Write => ({ table: 'state', kind: 'delete', key: keyOf(storedBlocker) }));
  await pMap([...puts, ...deletes], (write) => tables.write([write]), { concurrency: CONCURRENCY });
}

function keyOf({ nodeName }: CurrentBlocker): Key {
  return { pk: PARTITION, sk: nodeName };
}
