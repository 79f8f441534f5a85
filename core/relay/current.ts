import type { Cluster } from '../cluster/model.ts';
import { decodeSnapshot } from '../cluster/snapshot.ts';
import type { Context } from '../context.ts';
import { readLease } from './lease.ts';

export interface Snapshot {
  readonly cluster: Cluster;
  /** Where it is in the bucket. A key is never used twice. */
  readonly key: string;
  /** When it was last known to match the cluster. Staleness counts from here, not from when it was written. */
  readonly currentAt: number;
}

const lastLoaded = new WeakMap<Context, Omit<Snapshot, 'currentAt'>>();

/** Gives undefined if no relay has published one yet, or if the bucket no longer has it. */
export async function loadSnapshot(context: Context): Promise<Snapshot | undefined> {
  const { snapshotKey: key, currentAt } = (await readLease(context.tables)) ?? {};
  if (key === undefined || currentAt === undefined) return undefined;
  const cluster = cachedCluster(context, key) ?? (await fetchCluster(context, key));
  return cluster && { cluster, key, currentAt };
}

function cachedCluster(context: Context, key: string): Cluster | undefined {
  const cached = lastLoaded.get(context);
  return cached?.key === key ? cached.cluster : undefined;
}

async function fetchCluster(context: Context, key: string): Promise<Cluster | undefined> {
  // The old one goes first, so that a function never has to hold two.
  lastLoaded.delete(context);
  const text = await context.bucket.get(key);
  if (text === undefined) return undefined;
  const { cluster } = decodeSnapshot(text);
  lastLoaded.set(context, { key, cluster });
  return cluster;
}
