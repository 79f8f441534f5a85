import type {
  LabelSelector,
  PodAffinityTerm,
  Requirement,
  TopologySpreadConstraint,
} from '../../../core/apis/kubernetes/objects.ts';
import { matchesSelector } from '../../../core/apis/kubernetes/selectors.ts';
import { memo } from '../../../core/base/memo.ts';
import type { ApiServer } from '../api-server.ts';
import type { NodeInfo, Placed } from './node-info.ts';
import type { PodInfo, Term } from './pod-info.ts';

export type Counts = Map<NodeInfo, number>;

/** The pods that a selector matches, counted by node. */
interface PodSet {
  readonly includes: (info: PodInfo) => boolean;
  readonly all: Counts;
  /** Without terminating pods, which affinity counts and spreading does not. */
  readonly staying: Counts;
}

/** A term that running pods carry, with where they run. It bears on any new pod in its `target`. */
interface CarriedTerm extends Term {
  readonly target: PodSet;
  readonly carriers: Counts;
}

type Scope = Pick<
  PodAffinityTerm,
  'labelSelector' | 'namespaces' | 'namespaceSelector' | 'matchLabelKeys' | 'mismatchLabelKeys'
>;

/** Keeps the counts that topology rules need up to date, so that scheduling a pod never walks the other pods. */
export class Census {
  readonly #api: ApiServer;
  readonly #nodes: ReadonlyMap<string, NodeInfo>;
  readonly #sets: PodSet[] = [];
  readonly #setsByText = new Map<string, PodSet>();
  readonly #setsByRule = new WeakMap<PodInfo, Map<Scope, PodSet>>();
  readonly #memberships = new WeakMap<PodInfo, { checked: number; readonly sets: PodSet[] }>();
  readonly #carriedByTarget = new Map<PodSet, Map<string, CarriedTerm>>();

  constructor(api: ApiServer, nodes: ReadonlyMap<string, NodeInfo>) {
    this.#api = api;
    this.#nodes = nodes;
  }

  /** Call before the pod is added to its node, and before it is removed. */
  count(node: NodeInfo, placed: Placed, change: 1 | -1): void {
    for (const term of placed.info.terms) add(this.#carried(placed.info, term).carriers, node, change);
    for (const set of this.#setsIncluding(placed.info)) countIn(set, node, placed, change);
  }

  /** The pods that one of this pod's rules is about. */
  setFor(info: PodInfo, rule: PodAffinityTerm | TopologySpreadConstraint): PodSet {
    return memo(
      memo(this.#setsByRule, info, () => new Map()),
      rule,
      () => this.#setOf(info, rule),
    );
  }

  termsAimedAt(info: PodInfo): CarriedTerm[] {
    return this.#setsIncluding(info).flatMap((set) => [...(this.#carriedByTarget.get(set)?.values() ?? [])]);
  }

  #carried(info: PodInfo, term: Term): CarriedTerm {
    const target = this.setFor(info, term.term);
    const known = memo(this.#carriedByTarget, target, () => new Map());
    const text = `${term.kind} ${term.weight} ${term.term.topologyKey}`;
    return memo(known, text, () => ({ ...term, target, carriers: new Map() }));
  }

  #setsIncluding(info: PodInfo): readonly PodSet[] {
    const membership = memo(this.#memberships, info, () => ({ checked: 0, sets: [] }));
    if (membership.checked < this.#sets.length) {
      membership.sets.push(...this.#sets.slice(membership.checked).filter((set) => set.includes(info)));
      membership.checked = this.#sets.length;
    }
    return membership.sets;
  }

  #setOf(owner: PodInfo, scope: Scope): PodSet {
    const selector = selectorOf(owner, scope);
    const { namespaceSelector } = scope;
    const namespaces = scope.namespaces?.length || namespaceSelector ? (scope.namespaces ?? []) : [owner.namespace];
    return memo(this.#setsByText, JSON.stringify([selector, namespaces, namespaceSelector]), () => {
      const verdicts = new WeakMap<PodInfo, boolean>();
      const inScope = (name: string): boolean =>
        namespaces.includes(name) ||
        matchesSelector(namespaceSelector, {
          ...this.#api.get('Namespace', name)?.metadata.labels,
          'kubernetes.io/metadata.name': name,
        });
      const includes = (info: PodInfo): boolean =>
        memo(verdicts, info, () => matchesSelector(selector, info.labels) && inScope(info.namespace));
      return this.#startCounting({ includes, all: new Map(), staying: new Map() });
    });
  }

  #startCounting(set: PodSet): PodSet {
    for (const node of this.#nodes.values()) {
      for (const placed of node.pods.values()) if (set.includes(placed.info)) countIn(set, node, placed, 1);
    }
    this.#sets.push(set);
    return set;
  }
}

/** Adds up counts by the value of a node label. */
export function byDomain(
  counts: Counts,
  topologyKey: string,
  isCounted?: (node: NodeInfo) => boolean,
): Map<string | undefined, number> {
  const totals = new Map<string | undefined, number>();
  for (const [node, count] of counts) {
    const domain = node.domain(topologyKey);
    if (domain !== undefined && (isCounted?.(node) ?? true)) totals.set(domain, (totals.get(domain) ?? 0) + count);
  }
  return totals;
}

function selectorOf({ labels }: PodInfo, scope: Scope): LabelSelector | undefined {
  const { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = scope;
  const fromOwnLabels = (keys: readonly string[], operator: 'In' | 'NotIn'): Requirement[] =>
    keys.flatMap((key) => (labels[key] === undefined ? [] : [{ key, operator, values: [labels[key]] }]));
  const added = [...fromOwnLabels(matchLabelKeys, 'In'), ...fromOwnLabels(mismatchLabelKeys, 'NotIn')];
  return labelSelector && { ...labelSelector, matchExpressions: [...(labelSelector.matchExpressions ?? []), ...added] };
}

function countIn(set: PodSet, node: NodeInfo, { pod }: Placed, change: number): void {
  add(set.all, node, change);
  if (!pod.metadata.deletionTimestamp) add(set.staying, node, change);
}

function add(counts: Counts, node: NodeInfo, change: number): void {
  const count = (counts.get(node) ?? 0) + change;
  if (count === 0) counts.delete(node);
  else counts.set(node, count);
}
