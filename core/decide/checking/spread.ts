/**
 * Checks `DoNotSchedule` topology spread.
 *
 * kube-scheduler tests skew as each pod is bound, in an order that a plan does not fix. The last pod with a constraint
 * to be bound in a domain finds there at least the pods already running and the others with that constraint, and finds
 * the emptiest domain no fuller than it ends up. If even that is too skewed, no order works.
 */

import { groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { PodShape } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import type { Host, Machine } from './hosts.ts';
import { selectionKey, selectsNode, untoleratedTaint } from './node-rules.ts';
import {
  type Domains,
  domainOf,
  fixedDomain,
  type Occupant,
  type PodIndex,
  type Scope,
  withOwnLabels,
} from './pod-index.ts';

/** Which nodes a constraint counts. */
interface Eligibility {
  readonly key: string;
  /** A node must have the keys of all the pod's hard constraints. */
  readonly allKeys: readonly string[];
  readonly selection: string;
  /** Given when the constraint honours taints. */
  readonly tolerations?: PodShape['tolerations'];
}

interface Rule extends Scope {
  readonly eligibility: Eligibility;
  readonly maxSkew: number;
  readonly minDomains: number;
}

/** The domains that each host may be in. A host that the constraint does not count is in none. */
type Layout = ReadonlyMap<Host, Domains>;

export function* checkSpread(podIndex: PodIndex): Generator<string> {
  const layouts = new Map<string, Layout>();
  for (const { rule, owners } of podIndex.byRule(({ spread }) => spread.length > 0, rulesOf)) {
    const arrivals = owners.filter(({ role }) => role === 'arrival');
    const shape = arrivals[0]?.pod.shape;
    if (!shape) continue;
    const { eligibility } = rule;
    const layout = memo(layouts, JSON.stringify(eligibility), () => layOut(podIndex.hosts, eligibility, shape));
    const lacking = arrivals.find(({ host }) => podIndex.domainsOf(host, eligibility.key).has(undefined));
    const matches = podIndex.matching(rule).filter(({ terminating }) => !terminating);
    if (lacking) yield `${podId(lacking.pod)} spreads over ${eligibility.key}, which ${lacking.host.name} lacks`;
    else yield* checkSkew(rule, layout, arrivals, matches);
  }
}

function rulesOf({ namespace, labels, shape }: Occupant['pod']): Rule[] {
  const hard = shape.spread.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule');
  return hard.map(({ topologyKey, labelSelector, matchLabelKeys, maxSkew, minDomains = 1, ...policies }) => {
    const selector = withOwnLabels(labelSelector, labels, matchLabelKeys);
    // Unlike affinity, spread counts no pod for an empty selector.
    const isEmpty = !selector?.matchExpressions?.length && Object.keys(selector?.matchLabels ?? {}).length === 0;
    const eligibility = {
      key: topologyKey,
      allKeys: hard.map((constraint) => constraint.topologyKey),
      selection: policies.nodeAffinityPolicy === 'Ignore' ? '' : selectionKey(shape),
      tolerations: policies.nodeTaintsPolicy === 'Honor' ? shape.tolerations : undefined,
    };
    return { namespaces: [namespace], selector: isEmpty ? undefined : selector, eligibility, maxSkew, minDomains };
  });
}

function layOut(
  hosts: readonly Host[],
  { key, allKeys, selection, tolerations }: Eligibility,
  shape: PodShape,
): Layout {
  const verdicts = new Map<Machine, boolean>();
  const counts = (machine: Machine): boolean =>
    memo(
      verdicts,
      machine,
      () => allKeys.every((each) => Object.hasOwn(machine.labels, each)) && (!selection || selectsNode(shape, machine)),
    );
  const tolerated = hosts.filter(({ taints }) => !tolerations || !untoleratedTaint(shape, taints));
  return new Map(
    tolerated.map((host) => [
      host,
      new Set(host.machines.map((machine) => (counts(machine) ? domainOf(host, machine, key) : undefined))),
    ]),
  );
}

function* checkSkew(
  rule: Rule,
  layout: Layout,
  arrivals: readonly Occupant[],
  matches: readonly Occupant[],
): Generator<string> {
  const floors = lowestCounts(layout, matches, new Set(arrivals.map(({ host }) => host)));
  const [lowest, next] = [...floors].sort(([, a], [, b]) => a - b);
  const own = new Set(arrivals);
  const loads = countByDomain(
    layout,
    matches.filter((match) => match.role === 'resident' || own.has(match)),
  );
  const entered = new Map(
    arrivals.flatMap(({ host, pod }) => [...(layout.get(host) ?? [])].map((domain) => [domain, pod] as const)),
  );
  const domainCount = new Set([...floors.keys(), ...entered.keys()]).size;
  for (const [domain, pod] of entered) {
    const load = loads.get(domain) ?? 0;
    const emptiestOther = lowest?.[0] === domain ? next : lowest;
    const minimum = domainCount < rule.minDomains ? 0 : (emptiestOther?.[1] ?? load);
    if (load - minimum > rule.maxSkew) {
      yield `${podId(pod)} makes a skew of ${load - minimum} at ${rule.eligibility.key}=${domain}, and maxSkew is ${rule.maxSkew}`;
    }
  }
}

/** A host counts in every domain that it may land in. */
function countByDomain(layout: Layout, occupants: readonly Occupant[]): Map<string | undefined, number> {
  const counts = new Map<string | undefined, number>();
  for (const { host } of occupants) {
    for (const domain of layout.get(host) ?? []) counts.set(domain, (counts.get(domain) ?? 0) + 1);
  }
  return counts;
}

/** The fewest matching pods that each domain can end up with, while it exists. */
function lowestCounts(layout: Layout, matches: readonly Occupant[], entered: ReadonlySet<Host>): Map<string, number> {
  const byHost = groupBy(matches, ({ host }) => host);
  const certain = new Map<string, number>();
  const possible = new Map<string, number>();
  for (const [host, domains] of layout) {
    const count = byHost.get(host)?.length ?? 0;
    const fixed = fixedDomain(domains);
    if (fixed !== undefined) certain.set(fixed, (certain.get(fixed) ?? 0) + count);
    else if (!entered.has(host)) {
      for (const domain of domains) {
        if (domain !== undefined) possible.set(domain, Math.min(count, possible.get(domain) ?? count));
      }
    }
  }
  return new Map([...possible, ...certain]);
}
