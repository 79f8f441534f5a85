/** Compares the real fleet with the one that tenon would run, and gathers what tenon would have done. */

import { compareText } from '../../core/base/collections.ts';
import { countOf } from '../../core/base/count.ts';
import { DAY_MS } from '../../core/base/time.ts';
import { assumedClasses } from '../../core/decide/forecast/facts.ts';
import { assumedResolution } from '../../core/decide/instance-types/assumed.ts';
import { isActive } from '../../core/model/cluster/pods.ts';
import type { Facts } from '../../core/model/facts.ts';
import type { Context } from '../../core/ports/context.ts';
import { readTrail } from '../../core/store/audit-query.ts';
import { readFacts } from '../../core/store/facts.ts';
import type { AuditRecord } from '../../events/audit.ts';
import { type Action, costsOf } from '../plan/actions.ts';
import { type Preview, previewPlan } from '../plan/preview.ts';

export interface Comparison {
  readonly real: { readonly nodes: number; readonly costPerHour: number };
  readonly tenon: { readonly nodes: number; readonly costPerHour: number };
}

export interface ShadowReport {
  readonly mode: Facts['mode'];
  readonly since: string;
  readonly bundledPrices: boolean;
  /** Nodes that the costs leave out. */
  readonly unpricedNodes: number;
  readonly total: Comparison;
  readonly pools: readonly (Comparison & { readonly name: string })[];
  /** Oldest first. */
  readonly intentions: readonly AuditRecord[];
  readonly warnings: readonly string[];
}

export async function shadowReport(context: Context, spanMs: number): Promise<ShadowReport> {
  const facts = await readFacts(context);
  if (!facts) throw new Error('tenon has no current view of the cluster: run `tenon doctor` to see why');
  const { actions, warnings } = settledFleet(facts);
  const managed = actions.filter(({ nodePool }) => nodePool !== undefined);
  const names = [...new Set(managed.flatMap(({ nodePool }) => nodePool ?? []))].sort(compareText);
  const since = facts.now - Math.min(spanMs, facts.settings.auditRetentionDays * DAY_MS);
  return {
    mode: facts.mode,
    since: new Date(since).toISOString(),
    bundledPrices: Boolean(facts.catalog.bundled),
    unpricedNodes: managed.filter(({ pricePerHour }) => pricePerHour === undefined).length,
    total: compare(managed),
    pools: names.map((name) => ({ name, ...compare(managed.filter(({ nodePool }) => nodePool === name)) })),
    intentions: await readIntentions(context, since, facts.now),
    warnings: [
      ...pendingWarning(facts),
      ...warnings.map(({ summary, cause }) => (cause ? `${summary}: ${cause}` : summary)),
    ],
  };
}

/** Where consolidation would end. Pending pods are left out, so that both fleets run the same pods. */
function settledFleet(facts: Facts): Preview {
  const { snapshot, catalog } = facts;
  const pods = snapshot.cluster.pods.filter(({ nodeName }) => nodeName !== undefined);
  const assumed = assumedClasses(snapshot.cluster, (nodeClass) => assumedResolution(catalog, nodeClass));
  const classes = new Map([...assumed, ...facts.classes]);
  const cluster = { ...snapshot.cluster, pods };
  return previewPlan({ ...facts, classes, snapshot: { ...snapshot, cluster } }, { consolidate: true });
}

/** During a scale-up the new nodes are still empty, and would pass for waste. */
function pendingWarning({ snapshot: { cluster } }: Facts): string[] {
  const count = cluster.pods.filter((pod) => pod.nodeName === undefined && isActive(pod)).length;
  if (count === 0) return [];
  return [
    `the estimate leaves out ${countOf(count, 'pending pod')}, so a node just launched for one counts as a saving.`,
  ];
}

function compare(actions: readonly Action[]): Comparison {
  const { before, after } = costsOf(actions);
  const without = (left: Action['kind']) => actions.filter(({ kind }) => kind !== left).length;
  return {
    real: { nodes: without('create'), costPerHour: before },
    tenon: { nodes: without('remove'), costPerHour: after },
  };
}

async function readIntentions(context: Context, since: number, until: number): Promise<AuditRecord[]> {
  const records: AuditRecord[] = [];
  for await (const { record } of readTrail(context, { since, until, oldestFirst: true })) {
    if (record.event === 'WouldLaunch' || record.event === 'WouldDisrupt') records.push(record);
  }
  return records;
}
