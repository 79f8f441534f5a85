/** What a deployment knows now. Unlike the controllers, a person wants to see it even when the relay is down. */

import { type DisruptionView, viewDisruption } from '../../core/decide/disruption/disruption-view.ts';
import { clusterFrom } from '../../core/model/cluster/from-objects.ts';
import { MAX_SNAPSHOT_AGE_MS } from '../../core/model/facts.ts';
import type { Ownership } from '../../core/model/ownership.ts';
import type { Trouble } from '../../core/model/trouble.ts';
import type { Context } from '../../core/ports/context.ts';
import { readBlockers, type StoredBlocker } from '../../core/store/blockers.ts';
import { readSearchRecord } from '../../core/store/disruption-schedule.ts';
import { readStoredFacts } from '../../core/store/facts.ts';
import { readMoves } from '../../core/store/moves.ts';
import { readAllTroubles } from '../../core/store/troubles.ts';
import { formatAge } from './times.ts';

export interface State {
  /** Without a snapshot, its cluster is empty. */
  readonly disruptionView: DisruptionView;
  readonly ownership?: Ownership;
  /** By node name. */
  readonly storedBlockers: ReadonlyMap<string, StoredBlocker>;
  readonly troubles: readonly Trouble[];
  /** Whatever makes the rest less than the whole truth. */
  readonly warnings: readonly string[];
}

export async function readState(context: Context): Promise<State> {
  const { tables } = context;
  const { snapshot, ownership, ...stored } = await readStoredFacts(context);
  const [moves, lastSearch, storedBlockers] = await Promise.all([
    readMoves(tables),
    readSearchRecord(context),
    readBlockers(context),
  ]);
  const disruptionView = viewDisruption({
    ...stored,
    snapshot: snapshot ?? { cluster: clusterFrom([]), key: '', currentAt: 0 },
    mode: ownership?.mode ?? 'shadow',
    moves,
    lastSearch,
  });
  const warnings = [
    ...snapshotWarnings(snapshot && stored.now - snapshot.currentAt),
    ...(ownership?.mode === 'shadow' ? [`tenon is in shadow mode, and changes nothing. ${ownership.cause}`] : []),
  ];
  const troubles = await readAllTroubles(context, disruptionView.view.failures, stored.now);
  return {
    disruptionView,
    ownership,
    troubles,
    storedBlockers: new Map(storedBlockers.map((storedBlocker) => [storedBlocker.nodeName, storedBlocker])),
    warnings,
  };
}

function snapshotWarnings(ageMs: number | undefined): string[] {
  const consequence = "tenon decides nothing until there is a fresh one. See the relay function's log.";
  if (ageMs === undefined) return [`There is no snapshot of the cluster, so no pod or Node is known. ${consequence}`];
  return ageMs > MAX_SNAPSHOT_AGE_MS ? [`The snapshot of the cluster is ${formatAge(ageMs)} old. ${consequence}`] : [];
}
