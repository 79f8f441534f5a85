import type { Cluster } from '../cluster/model.ts';
import { decodeSnapshot } from '../cluster/snapshot.ts';
import type { Context } from '../context.ts';
import { digestOfText } from '../digest.ts';
import { readLease } from './lease.ts';

export interface Snapshot {
  readonly cluster: Cluster;
  /** Where it is in the bucket. A key is never used twice. */
  readonly key: string;
  /** Of that file's text, so that a replay can tell that it has the same. A preview has no file. */
  readonly digest?: string;
  /** When it was last known to match the cluster. Staleness counts from here, not from when it was written. */
  readonly currentAt: number;
}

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
