/** Where a claim or a move has got to. */

import type { Claim } from '../../core/model/claim.ts';
import { isOpen, type Move } from '../../core/model/move.ts';

export type Phase = 'Launching' | 'Joining' | 'Initializing' | 'Running' | 'Moving' | 'Draining' | 'Terminating';

export function phaseOf({ deletion, move, instance, registeredAt, initializedAt }: Claim): Phase {
  if (deletion) return deletion.terminatingAt === undefined ? 'Draining' : 'Terminating';
  if (move) return 'Moving';
  if (!instance) return 'Launching';
  if (registeredAt === undefined) return 'Joining';
  return initializedAt === undefined ? 'Initializing' : 'Running';
}

/** Undefined for a move that is over, and is stored only to see what came of it. */
export function stepOf(move: Move, claims: readonly Claim[]): string | undefined {
  const among = (names: readonly string[]) => claims.filter(({ name }) => names.includes(name));
  if (move.cancelled) return `being rolled back: ${move.cancelled.message}`;
  if (!isOpen(move)) {
    const left = among(move.claims);
    if (left.length === 0) return undefined;
    return left.some((claim) => phaseOf(claim) === 'Draining') ? 'draining' : 'terminating';
  }
  const starting = among(move.replacements).filter(({ initializedAt }) => initializedAt === undefined);
  if (starting.length > 0) return `waiting for ${starting.map(({ name }) => name).join(', ')} to be ready`;
  if (!move.surge) return 'checking once more before the first eviction';
  return `waiting for a second replica of ${move.surge.deployments.map(({ deployment }) => deployment).join(', ')}`;
}
