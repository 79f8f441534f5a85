/** Everything that `provision` and `disrupt` decide from, read in one go. */

import type { Catalog } from '../capacity/catalog.ts';
import { loadCatalog } from '../capacity/store.ts';
import type { Context } from '../context.ts';
import { MINUTE_MS } from '../kubernetes/duration.ts';
import type { Resources } from '../kubernetes/resources.ts';
import { loadResolvedClasses, type ResolvedClass } from '../launch/class-store.ts';
import { type Ownership, readOwnership } from '../ownership/ownership.ts';
import { loadSnapshot, type Snapshot } from '../relay/current.ts';
import type { Settings } from '../settings.ts';
import type { Claim } from '../state/claim.ts';
import { readClaims } from '../state/claims.ts';
import { type Epoch, readEpoch } from '../state/epoch.ts';
import { type Memory, readMemory } from '../state/memory.ts';
import { readUsage } from '../state/usage.ts';

/** A healthy relay confirms its snapshot about every 20 s. */
export const MAX_SNAPSHOT_AGE_MS = MINUTE_MS;

export interface Facts {
  readonly now: number;
  readonly settings: Settings;
  readonly mode: Ownership['mode'];
  readonly epoch: Epoch;
  readonly snapshot: Snapshot;
  readonly claims: readonly Claim[];
  /** The limit counters, by pool. */
  readonly usage: ReadonlyMap<string, Resources>;
  readonly classes: ReadonlyMap<string, ResolvedClass>;
  readonly memory: Memory;
  readonly catalog: Catalog;
}

/** Undefined while there is no fresh snapshot. The relay wakes everyone when it is back. */
export async function readFacts(context: Context): Promise<Facts | undefined> {
  const { snapshot, ownership, ...rest } = await readStoredFacts(context);
  if (!snapshot || !ownership) return undefined;
  const ageMs = rest.now - snapshot.currentAt;
  if (ageMs > MAX_SNAPSHOT_AGE_MS) {
    context.log.warn('the snapshot is stale, so nothing is decided', { ageMs });
    return undefined;
  }
  return { ...rest, snapshot, mode: ownership.mode };
}

/** Whatever is stored, however old. */
export async function readStoredFacts(
  context: Context,
): Promise<Omit<Facts, 'snapshot' | 'mode'> & { readonly snapshot?: Snapshot; readonly ownership?: Ownership }> {
  const { tables, clock, settings } = context;
  // First, so that whatever is committed after this read fails the commit that follows from these facts.
  const epoch = await readEpoch(tables);
  const [snapshot, ownership, [claims, usage], classes, memory, catalog] = await Promise.all([
    loadSnapshot(context),
    readOwnership(tables),
    // In this order, a node adopted meanwhile is counted twice rather than not at all.
    readClaims(tables).then(async (claims) => [claims, await readUsage(tables)] as const),
    loadResolvedClasses(context),
    readMemory(tables, clock.now()),
    loadCatalog(context),
  ]);
  return { now: clock.now(), settings, ownership, epoch, snapshot, claims, usage, classes, memory, catalog };
}
