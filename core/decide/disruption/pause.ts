/** The switch that stops all voluntary disruption. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import type { Labels } from '../../apis/kubernetes/objects.ts';
import type { Cause } from '../../model/claim.ts';
import type { DisruptionView } from './disruption-view.ts';

/** Every cluster has it, and a label there outlives tenon's tables. */
export const PAUSE_NAMESPACE = 'kube-system';

export function pauseOf({ facts, cluster }: DisruptionView): Cause | undefined {
  if (facts.settings.pauseDisruption) return { reason: 'Paused', message: 'The setting PAUSE_DISRUPTION is on.' };
  return pauseByLabel(cluster.namespaces.find(({ name }) => name === PAUSE_NAMESPACE)?.labels);
}

/** Whoever sets the label wants a pause, however they spell its value. */
export function pauseByLabel(labels: Labels = {}): Cause | undefined {
  const value = labels[LABEL.pauseDisruption];
  if (value === undefined || value.toLowerCase() === 'false') return undefined;
  return { reason: 'Paused', message: `Namespace ${PAUSE_NAMESPACE} has the label ${LABEL.pauseDisruption}.` };
}
