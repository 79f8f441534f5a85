/** Everything that a disruption decision depends on. */

import type { Context } from '../context.ts';
import { type Facts, readFacts } from '../provisioning/facts.ts';
import { type Move, readMoves } from './moves/move.ts';
import { readSearchRecord, type SearchRecord } from './schedule.ts';

export interface DisruptionFacts extends Facts {
  /** Read after the claims, so a move may be newer than its claims' marks, and never older. */
  readonly moves: readonly Move[];
  readonly lastSearch: SearchRecord;
}

/** Undefined while there is no fresh snapshot. */
export async function readDisruptionFacts(context: Context): Promise<DisruptionFacts | undefined> {
  const facts = await readFacts(context);
  if (!facts) return undefined;
  const [moves, lastSearch] = await Promise.all([readMoves(context.tables), readSearchRecord(context.tables)]);
  return { ...facts, moves, lastSearch };
}
