/** Where the functions put their metrics, and where the alarms and the dashboard look for them. */

export const METRIC_NAMESPACE = 'tenon';

/** Powertools gives every metric a `service`, whether or not it is asked to. */
export function metricDimensions(clusterName: string): Record<string, string> {
  return { service: 'tenon', cluster: clusterName };
}
