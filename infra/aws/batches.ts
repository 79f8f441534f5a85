/** SQS and EventBridge both take entries in small batches, and answer 200 even when they refuse some. */

import pMap from 'p-map';
import { ServiceError } from '../../core/base/errors.ts';
import { backOff } from './backoff.ts';

const MAX_BATCH_ENTRIES = 10;
/** Under the 256 KB that both have always allowed, with room for each entry's envelope. */
const MAX_BATCH_BYTES = 240_000;
const PARALLEL_BATCHES = 8;
const MAX_ATTEMPTS = 4;

export interface Refusal<T> {
  readonly entry: T;
  readonly code: string;
  readonly message: string;
  readonly retryable: boolean;
}

type Send<T> = (batch: readonly T[]) => Promise<readonly Refusal<T>[]>;

/** Tries every batch, even after one has failed, and then throws the first failure. */
export async function sendInBatches<T>(entries: readonly T[], send: Send<T>): Promise<void> {
  const failures: unknown[] = [];
  const attempt = (batch: readonly T[]) => sendWhole(batch, send).catch((error) => failures.push(error));
  await pMap(batchesOf(entries), attempt, { concurrency: PARALLEL_BATCHES });
  if (failures.length > 0) throw failures[0];
}

async function sendWhole<T>(batch: readonly T[], send: Send<T>, attempt = 1): Promise<void> {
  const refusals = await send(batch);
  const again = attempt < MAX_ATTEMPTS ? refusals.filter(({ retryable }) => retryable) : [];
  if (again.length > 0) {
    await backOff(attempt);
    await sendWhole(
      again.map(({ entry }) => entry),
      send,
      attempt + 1,
    );
  }
  const final = refusals.find((refusal) => !again.includes(refusal));
  if (final) throw new ServiceError(final.code, final.message);
}

function batchesOf<T>(entries: readonly T[]): T[][] {
  const batches: T[][] = [];
  let bytes = 0;
  for (const entry of entries) {
    const size = Buffer.byteLength(JSON.stringify(entry));
    const open = batches.at(-1);
    if (open && open.length < MAX_BATCH_ENTRIES && bytes + size <= MAX_BATCH_BYTES) {
      open.push(entry);
      bytes += size;
    } else {
      batches.push([entry]);
      bytes = size;
    }
  }
  return batches;
}
