/** The gauges, which the sweep reports each minute. */

import { SECOND_MS } from '../../base/time.ts';
import { viewCluster } from '../../decide/provisioning/cluster-view.ts';
import { podsOwedNodes } from '../../decide/reporting/owed-pods.ts';
import { percentOfTestedSize } from '../../decide/reporting/tested-size.ts';
import { unfinishedRequests } from '../../decide/scheduling/daemons.ts';
import { podsOn, provisionablePods } from '../../model/cluster/lookups.ts';
import type { Cluster, Pod } from '../../model/cluster/model.ts';
import type { Facts } from '../../model/facts.ts';
import type { Context } from '../../ports/context.ts';
import type { MetricValues } from '../../ports/metrics.ts';
import { catalogStatus } from '../../store/catalog.ts';
import { readStoredFacts } from '../../store/facts.ts';
import { readAllTroubles } from '../../store/troubles.ts';

/** Without fresh facts, reports the cluster as it was last seen. */
export async function reportGauges(context: Context, fresh: Facts | undefined): Promise<void> {
  const [facts, catalog] = await Promise.all([fresh ?? readStoredFacts(context), catalogStatus(context)]);
  const { snapshot, claims, memory, now } = facts;
  const troubles = await readAllTroubles(context, memory.failedLaunches, now);
  context.metrics.emit({
    troubles_count: troubles.length,
    cluster_state_synced: fresh ? 1 : 0,
    catalog_age_seconds: Math.round(catalog.ageMs / SECOND_MS),
    nodepools_cost_total: sum(claims.map(({ instance }) => instance?.price ?? 0)),
    ...(snapshot && clusterGauges({ mode: 'active', ...facts, snapshot })),
  });
}

function clusterGauges(facts: Facts): MetricValues {
  const { cluster, currentAt } = facts.snapshot;
  const waiting = provisionablePods(cluster);
  // Counted to the snapshot's time, as a pod may have been bound since the relay fell silent.
  const longestWaitOf = (pods: readonly Pod[]): number =>
    Math.round(pods.reduce((longest, { createdAt }) => Math.max(longest, currentAt - createdAt), 0) / SECOND_MS);
  return {
    cluster_state_node_count: cluster.nodes.length,
    cluster_utilization_percent: cpuRequestedPercent(cluster),
    scheduler_unschedulable_pods_count: waiting.length,
    pods_unbound_time_seconds: longestWaitOf(waiting),
    pods_owed_time_seconds: longestWaitOf(podsOwedNodes(cluster, () => viewCluster(facts))),
    cluster_tested_size_percent: percentOfTestedSize(cluster),
  };
}

function cpuRequestedPercent(cluster: Cluster): number {
  const allocatable = sum(cluster.nodes.map(({ allocatable }) => allocatable.cpu ?? 0));
  const requested = sum(cluster.nodes.map(({ name }) => unfinishedRequests(podsOn(cluster, name)).cpu ?? 0));
  return allocatable === 0 ? 0 : (100 * requested) / allocatable;
}

function sum(amounts: readonly number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}
