/** The counters, which follow from the audit records. */

import type { AuditEvent, AuditRecord } from '../../events/audit.ts';
import type { MetricName, Metrics } from '../ports/metrics.ts';

const COUNTERS: Readonly<Partial<Record<AuditEvent, MetricName>>> = {
  Created: 'nodeclaims_created_total',
  LaunchFailed: 'cloudprovider_instance_launch_failures_total',
  Registered: 'nodes_created_total',
  Deleting: 'nodeclaims_disrupted_total',
  Deleted: 'nodeclaims_terminated_total',
};

/** A claim deleted for one of these was given up on. One failed attempt is routine, as when spot falls back. */
const GIVING_UP: readonly string[] = [
  'InsufficientCapacityError',
  'LaunchRefused',
  'LaunchTimeout',
  'InstanceFailed',
  'RegistrationTimeout',
  'InitializationTimeout',
  'NodeClassNotReady',
];

export function countRecords(metrics: Metrics, records: readonly AuditRecord[]): void {
  for (const { event, reason, nodePool, capacityType } of records) {
    const name = event === 'Deleting' && GIVING_UP.includes(reason) ? 'nodeclaims_failed_total' : COUNTERS[event];
    if (name) metrics.emit({ [name]: 1 }, { reason, nodepool: nodePool, capacity_type: capacityType });
  }
}
