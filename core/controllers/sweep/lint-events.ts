/** Turns lint findings into Kubernetes events on the objects that they concern. */

import { KINDS, type Kind } from '../../apis/kubernetes/kinds.ts';
import { formatPath } from '../../apis/manifests/reading.ts';
import { HOUR_MS } from '../../base/time.ts';
import { lintInputOf } from '../../decide/lint/from-cluster.ts';
import { lint } from '../../decide/lint/lint.ts';
import { type Finding, RULES } from '../../decide/lint/model.ts';
import type { ClusterView } from '../../decide/provisioning/cluster-view.ts';
import type { Facts } from '../../model/facts.ts';
import type { KubeEvent } from '../../providers/kube/events.ts';

/** The gravest are kept. `tenon lint` shows them all. */
const MAX_EVENTS = 100;

/** What `tenon lint` would find in the cluster, each as an event on its object. */
export function lintEvents({ snapshot, catalog, settings }: Facts, view: ClusterView): KubeEvent[] {
  const input = lintInputOf(snapshot.cluster, {
    usablePools: view.pools,
    partialCatalog: Boolean(catalog.bundled),
    assumedResolution: false,
    hasClusterLimits: Object.keys(settings.clusterLimits).length > 0,
  });
  // `disrupt` reports suspicious budgets itself, and another provider's pool gets no event.
  return lint({ ...input, foreign: [] })
    .filter(({ rule }) => !rule.startsWith('budget-'))
    .slice(0, MAX_EVENTS)
    .flatMap(eventOf);
}

function eventOf({ rule, subject: { kind, metadata }, path, message, fix }: Finding): KubeEvent[] {
  if (!isKind(kind)) return [];
  return [
    {
      about: { kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
      type: RULES[rule] === 'info' ? 'Normal' : 'Warning',
      reason: 'LintFinding',
      message: `[${rule}] ${formatPath(path)}: ${message} Fix: ${fix}`,
      quietMs: HOUR_MS,
    },
  ];
}

function isKind(kind: string): kind is Kind {
  return Object.hasOwn(KINDS, kind);
}
