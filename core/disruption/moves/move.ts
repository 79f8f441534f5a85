/** A move: the voluntary removal of some nodes, and the launch of any that replace them. It is stored at each step. */

import { MINUTE_MS } from '../../kubernetes/duration.ts';
import type { Tables, Write } from '../../ports/tables.ts';
import type { Facts } from '../../provisioning/facts.ts';
import type { Cause } from '../../state/claim.ts';
import { decodeItem, encodeItem, readItem, readPartition } from '../../state/items.ts';
import type { PodRef } from '../../state/orders.ts';

const PARTITION = 'MOVE';
/** A drain that is held up for longer than this keeps nothing else waiting. */
const AWAITED_DRAIN_MS = 10 * MINUTE_MS;

/** Each reason for a move, with the budget reason that it counts under. */
export const BUDGET_REASON = {
  Empty: 'Empty',
  Underutilized: 'Underutilized',
  Drifted: 'Drifted',
  Expired: 'Drifted',
  Rebalance: 'Drifted',
} as const;

export type MoveReason = keyof typeof BUDGET_REASON;

/** A Deployment that gets a second replica, so that its only pod can go without an outage. */
export interface Surge {
  readonly deployment: string;
  readonly pod: PodRef;
}

export interface Cancellation extends Cause {
  /** What went wrong, if anything did. */
  readonly fault?: 'replacement' | 'nodes';
}

export interface Move {
  readonly id: string;
  /** 0 until it is stored. */
  readonly revision: number;
  readonly reason: MoveReason;
  readonly message: string;
  /** The names of the claims that it removes. */
  readonly claims: readonly string[];
  readonly replacements: readonly string[];
  readonly startedAt: number;
  /** How often earlier moves of these nodes, or lately of their pools, were undone. */
  readonly undoings: number;
  /** The drift rollout that it is part of. The rest of that waits for a canary. */
  readonly rollout?: { readonly nodePool: string; readonly target: string; readonly canary: boolean };

  readonly taintedAt?: number;
  readonly surge?: { readonly since: number; readonly deployments: readonly Surge[] };
  /** It is being rolled back, and can no longer be committed. */
  readonly cancelled?: Cancellation;
  /** When its claims were deleted, which cannot be taken back. It is kept a while longer, to see what came of it. */
  readonly committedAt?: number;
  /** The groups of the pods that it evicted, and those of them whose pods were all Ready. */
  readonly evicted?: { readonly groups: readonly string[]; readonly ready: readonly string[] };
  readonly drainedAt?: number;
}

const keyOf = (id: string) => ({ pk: PARTITION, sk: id });

export async function readMoves(tables: Tables): Promise<Move[]> {
  return (await readPartition(tables, PARTITION)).map(decodeItem<Move>);
}

export function readMove(tables: Tables, id: string): Promise<Move | undefined> {
  return readItem<Move>(tables, keyOf(id));
}

/** It can still be taken back. */
export function isOpen(move: Move): boolean {
  return move.committedAt === undefined;
}

/** Until a snapshot from after its drain shows where its pods went. */
export function isUnderWay({ committedAt, drainedAt }: Move, { now, snapshot }: Facts): boolean {
  const isSeen = drainedAt !== undefined && drainedAt <= snapshot.currentAt;
  return !isSeen && now - (committedAt ?? now) < AWAITED_DRAIN_MS;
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
