import { digestOfText } from '../base/digest.ts';
import type { Snapshot } from '../model/facts.ts';
import type { Context } from '../ports/context.ts';
import { readLease } from './lease.ts';
import { decodeSnapshot } from './snapshot-codec.ts';

type Loaded = Omit<Snapshot, 'currentAt'>;

const lastLoaded = new WeakMap<Context, Loaded>();

/** Gives undefined if no relay has published one yet, or if the bucket no longer has it. */
export async function loadSnapshot(context: Context): Promise<Snapshot | undefined> {
  const { snapshotKey: key, currentAt } = (await readLease(context.tables)) ?? {};
  if (key === undefined || currentAt === undefined) return undefined;
  const loaded = cachedSnapshot(context, key) ?? (await fetchSnapshot(context, key));
  return loaded && { ...loaded, currentAt };
}

function cachedSnapshot(context: Context, key: string): Loaded | undefined {
  const cached = lastLoaded.get(context);
  return cached?.key === key ? cached : undefined;
}

async function fetchSnapshot(context: Context, key: string): Promise<Loaded | undefined> {
  // The old one goes first, so that a function never has to hold two.
  lastLoaded.delete(context);
  const text = await context.bucket.get(key);
  if (text === undefined) return undefined;
  const loaded = { key, digest: digestOfText(text), cluster: decodeSnapshot(text).cluster };
  lastLoaded.set(context, loaded);
  return loaded;
}
