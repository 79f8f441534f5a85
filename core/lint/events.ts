import { HOUR_MS } from '../kubernetes/duration.ts';
import { KINDS, type Kind } from '../kubernetes/kinds.ts';
import type { KubeEvent } from '../live/events.ts';
import { formatPath } from '../manifests/reading.ts';
import type { Facts } from '../provisioning/facts.ts';
import type { FleetView } from '../provisioning/fleet-view.ts';
import { lintInputOf } from './from-cluster.ts';
import { lint } from './lint.ts';
import { type Finding, RULES } from './model.ts';

/** The gravest are kept. `tenon lint` shows them all. */
const MAX_EVENTS = 100;

/** What `tenon lint` would find in the cluster, each as an event on its object. */
export function lintEvents({ snapshot, catalog, settings }: Facts, view: FleetView): KubeEvent[] {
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
