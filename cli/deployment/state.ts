/** What a deployment knows now. Unlike the workflows, a person wants to see it even when the relay is down. */

import { clusterFrom } from '../../core/cluster/from-objects.ts';
import type { Context } from '../../core/context.ts';
import { readMoves } from '../../core/disruption/moves/move.ts';
import { readSearchRecord } from '../../core/disruption/schedule.ts';
import { readStays, type Stay } from '../../core/disruption/stays.ts';
import { type Survey, surveyFleet } from '../../core/disruption/survey.ts';
import type { Ownership } from '../../core/ownership/ownership.ts';
import { MAX_SNAPSHOT_AGE_MS, readStoredFacts } from '../../core/provisioning/facts.ts';
import { readAllTroubles } from '../../core/provisioning/launch-troubles.ts';
import type { Trouble } from '../../core/state/troubles.ts';
import { formatAge } from './times.ts';

export interface State {
  /** Without a snapshot, its cluster is empty. */
  readonly survey: Survey;
  readonly ownership?: Ownership;
  /** By node name. */
  readonly stays: ReadonlyMap<string, Stay>;
  readonly troubles: readonly Trouble[];
  /** Whatever makes the rest less than the whole truth. */
  readonly warnings: readonly string[];
}

export async function readState(context: Context): Promise<State> {
  const { tables } = context;
  const { snapshot, ownership, ...stored } = await readStoredFacts(context);
  const [moves, lastSearch, stays] = await Promise.all([
    readMoves(tables),
    readSearchRecord(tables),
    readStays(tables),
  ]);
  const survey = surveyFleet({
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
  const troubles = await readAllTroubles(tables, survey.view.failures, stored.now);
  return { survey, ownership, troubles, stays: new Map(stays.map((stay) => [stay.nodeName, stay])), warnings };
}

function snapshotWarnings(ageMs: number | undefined): string[] {
  const consequence = "tenon decides nothing until there is a fresh one. See the relay function's log.";
  if (ageMs === undefined) return [`There is no snapshot of the cluster, so no pod or Node is known. ${consequence}`];
  return ageMs > MAX_SNAPSHOT_AGE_MS ? [`The snapshot of the cluster is ${formatAge(ageMs)} old. ${consequence}`] : [];
}
