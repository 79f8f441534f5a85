/** A move: the voluntary removal of some nodes, and the launch of any that replace them. It is stored at each step. */

import type { Move } from '../model/move.ts';
import type { Tables, Write } from '../ports/tables.ts';
import { decodeItem, encodeItem, readItem, readPartition } from './items.ts';

const PARTITION = 'MOVE';

const keyOf = (id: string) => ({ pk: PARTITION, sk: id });

export async function readMoves(tables: Tables): Promise<Move[]> {
  return (await readPartition(tables, PARTITION)).map(decodeItem<Move>);
}

export function readMove(tables: Tables, id: string): Promise<Move | undefined> {
  return readItem<Move>(tables, keyOf(id));
}

export function moveWrite(move: Move, set: Partial<Move> = {}): Write {
  const item = encodeItem(keyOf(move.id), { ...move, ...set, revision: move.revision + 1 });
  return { table: 'state', kind: 'put', item, ifRevision: move.revision };
}

export function moveRemoval({ id, revision }: Move): Write {
  return { table: 'state', kind: 'delete', key: keyOf(id), ifRevision: revision };
}

/** Gives the move as it now is, or undefined if another handler has changed it. */
export async function saveMove(tables: Tables, move: Move, set: Partial<Move>): Promise<Move | undefined> {
  const result = await tables.write([moveWrite(move, set)]);
  return result === 'written' ? { ...move, ...set, revision: move.revision + 1 } : undefined;
}
