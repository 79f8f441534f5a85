/** For each node that is not being disrupted, the stored reason why not. `tenon status` and `tenon explain` show it. */

import pMap from 'p-map';
import type { Cause } from '../model/claim.ts';
import type { Key, Tables, Write } from '../ports/tables.ts';
import { ItemKind, type Reader } from './items.ts';
import { causeFields, flag, object, text, time } from './schemas.ts';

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

const BLOCKER = new ItemKind({
  name: 'blocker',
  format: 1,
  schema: object<StoredBlocker>({ ...causeFields, nodeName: text, since: time, searched: flag }),
});

/** In order of node name. */
export function readBlockers(reader: Reader): Promise<StoredBlocker[]> {
  return BLOCKER.listOrSkip(reader, PARTITION);
}

/** Writes what differs from `stored`. */
export async function saveBlockers(
  tables: Tables,
  current: readonly CurrentBlocker[],
  stored: readonly StoredBlocker[],
  now: number,
): Promise<void> {
  const before = new Map(stored.map((blocker) => [blocker.nodeName, blocker]));
  const hasSameReason = ({ nodeName, reason }: CurrentBlocker): boolean => before.get(nodeName)?.reason === reason;
  const changed = current
    .filter((blocker) => !hasSameReason(blocker) || before.get(blocker.nodeName)?.message !== blocker.message)
    .sort((a, b) => Number(hasSameReason(a)) - Number(hasSameReason(b)))
    .slice(0, MAX_WRITES_PER_PASS);
  const puts = changed.map((blocker): Write => {
    const since = (hasSameReason(blocker) ? before.get(blocker.nodeName)?.since : undefined) ?? now;
    return BLOCKER.put(keyOf(blocker), { ...blocker, since });
  });
  const blocked = new Set(current.map(({ nodeName }) => nodeName));
  const gone = stored.filter(({ nodeName }) => !blocked.has(nodeName)).slice(0, MAX_WRITES_PER_PASS);
  const deletes = gone.map((blocker): Write => ({ table: 'state', kind: 'delete', key: keyOf(blocker) }));
  await pMap([...puts, ...deletes], (write) => tables.write([write]), { concurrency: CONCURRENCY });
}

function keyOf({ nodeName }: CurrentBlocker): Key {
  return { pk: PARTITION, sk: nodeName };
}
