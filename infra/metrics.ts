import { Metrics as EmbeddedFormat } from '@aws-lambda-powertools/metrics';
import { METRIC_UNITS, type MetricName, type Metrics } from '../core/ports/metrics.ts';
import { METRIC_NAMESPACE, metricDimensions } from './stack/metric-names.ts';

/** Writes a line in CloudWatch's embedded format to standard output, which takes neither a call nor a permission. */
export function embeddedMetrics(clusterName: string): Metrics {
  const line = new EmbeddedFormat({ namespace: METRIC_NAMESPACE, defaultDimensions: metricDimensions(clusterName) });
  return {
    emit(values, labels = {}) {
      for (const [name, value] of Object.entries(values)) line.addMetric(name, METRIC_UNITS[name as MetricName], value);
      for (const [name, value] of Object.entries(labels)) if (value !== undefined) line.addMetadata(name, value);
      line.publishStoredMetrics();
    },
  };
}
