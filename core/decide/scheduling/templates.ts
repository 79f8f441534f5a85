/**
 * A template is a pool with one value chosen for each custom label that its requirements leave open. A pool has a
 * template for each choice of values that the pods call for.
 */

import { LABEL, WELL_KNOWN_LABELS } from '../../apis/kubernetes/names.ts';
import type { Labels, Requirement, Taint } from '../../apis/kubernetes/objects.ts';
import { allowsValue, labelValue, parseInteger } from '../../apis/kubernetes/selectors.ts';
import type { NodePool } from '../../apis/manifests/node-pool.ts';
import { groupBy } from '../../base/collections.ts';
import { DependentCache, memo } from '../../base/memo.ts';
import type { Node, PodShape } from '../../model/cluster/model.ts';
import { topologyTermsOf } from './pod-classes.ts';
import { preferredNodeTerms } from './preferences.ts';
import { bothOf, canonicalKey, requiredTerms, requirementsOf, type Terms } from './requirements.ts';

/** Pods that call for yet other values wait for a later pass. */
const MAX_TEMPLATES_PER_POOL = 256;
/** Every type is offered with both, so tenancy is chosen like a custom label. */
const TENANCIES: Requirement = { key: LABEL.tenancy, operator: 'In', values: ['default', 'dedicated'] };

export interface Template {
  readonly id: string;
  readonly pool: string;
  readonly weight: number;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** The pool's requirements, and one for each label. */
  readonly requirements: readonly Requirement[];
  readonly minValues: readonly { readonly key: string; readonly count: number }[];
}

/** The node selector terms and topology keys of the pods to place. */
interface LabelNeeds {
  readonly terms: Terms;
  readonly topologyKeys: ReadonlySet<string>;
}

const termsByShape = new WeakMap<PodShape, Terms>();
/** Only the last of each pool, as few pods ask for a custom label. */
const templatesByPool = new DependentCache<NodePool, readonly Template[]>();

/** For a custom topology key, each value that an existing node has is added as a term, so that it gets a template. */
export function labelNeedsOf(shapes: readonly PodShape[], nodes: readonly Node[]): LabelNeeds {
  const topologyKeys = new Set(shapes.flatMap(topologyTermsOf).map(({ topologyKey }) => topologyKey));
  const present = [...topologyKeys]
    .filter((key) => isOpen(key) && key !== LABEL.hostname)
    .flatMap((key) => {
      const values = new Set(nodes.flatMap(({ labels }) => labelValue(labels, key) ?? []));
      return [...values].map((value) => requirementsOf({ [key]: value }));
    });
  const asked = shapes.flatMap((shape) =>
    memo(termsByShape, shape, () => bothOf(requiredTerms(shape), [...preferredNodeTerms(shape), []])),
  );
  return { terms: [...asked, ...present], topologyKeys };
}

/** The same array while the pods ask the same of custom labels. */
export function templatesOf(pool: NodePool, { terms, topologyKeys }: LabelNeeds): readonly Template[] {
  const custom = terms.filter((term) => term.some(({ key }) => isOpen(key)));
  const keys = [...topologyKeys].filter((key) => isOpen(key) && key !== LABEL.hostname);
  return templatesByPool.get(pool, [JSON.stringify([custom, keys])], () =>
    buildTemplates(pool, { terms: custom, topologyKeys }),
  );
}

function buildTemplates({ metadata, spec }: NodePool, needs: LabelNeeds): Template[] {
  const { requirements, taints = [], nodeClassRef } = spec.template.spec;
  const fixed = {
    ...spec.template.metadata?.labels,
    [LABEL.nodePool]: metadata.name,
    [LABEL.nodeClass]: nodeClassRef.name,
  };
  const open = [TENANCIES, ...requirements].filter(({ key }) => isOpen(key) && !Object.hasOwn(fixed, key));
  const minValues = requirements.flatMap(({ key, minValues: count }) => (count ? [{ key, count }] : []));
  return choicesOf(open, needs).map((chosen) => {
    const labels = { ...fixed, ...chosen };
    return {
      id: JSON.stringify(labels),
      pool: metadata.name,
      weight: spec.weight ?? 0,
      labels,
      taints,
      requirements: [...requirements, ...requirementsOf(labels)],
      minValues,
    };
  });
}

/** Whether the key is one that no instance type or offering sets, so that the template has to choose its value. */
function isOpen(key: string): boolean {
  return key === LABEL.tenancy || !WELL_KNOWN_LABELS.has(canonicalKey(key));
}

/** Each set of values to choose for the open keys: a default one, and one for each term that names such a key. */
function choicesOf(open: readonly Requirement[], needs: LabelNeeds): Labels[] {
  const byKey = groupBy(open, ({ key }) => key);
  const choices = new Map<string, Labels>();
  for (const term of [[], ...needs.terms.filter((some) => some.some(({ key }) => byKey.has(key)))]) {
    let partial: Labels[] = [{}];
    for (const [key, own] of byKey) {
      const both = [...own, ...term.filter((requirement) => requirement.key === key)];
      const used = valuesFor(both, own, needs.topologyKeys.has(key));
      if (used.length === 0) continue;
      partial = partial.flatMap((labels) =>
        used.map((value) => (value === undefined ? labels : { ...labels, [key]: value })),
      );
      partial = partial.slice(0, MAX_TEMPLATES_PER_POOL);
    }
    for (const labels of partial) choices.set(JSON.stringify(labels), labels);
  }
  return [...choices.values()].slice(0, MAX_TEMPLATES_PER_POOL);
}

/**
 * The values to choose for one key: the first that fits, or all for a topology key. `undefined` leaves the label off.
 */
function valuesFor(
  wanted: readonly Requirement[],
  own: readonly Requirement[],
  isTopologyKey: boolean,
): (string | undefined)[] {
  const absent = wanted.every((requirement) => allowsValue(requirement, undefined)) ? [undefined] : [];
  const values = [...absent, ...valuesMeeting(wanted)];
  return (values.length > 0 ? values : valuesMeeting(own)).slice(0, isTopologyKey ? undefined : 1);
}

/** The listed values that meet all the requirements or, where none lists any, the lowest integer that does. */
function valuesMeeting(requirements: readonly Requirement[]): string[] {
  const meets = (value: string) => requirements.every((requirement) => allowsValue(requirement, value));
  const listed = requirements.find(({ operator }) => operator === 'In');
  if (listed) return (listed.values ?? []).filter(meets);
  const named = requirements.flatMap(({ values = [] }) => values.map(parseInteger)).filter(Number.isFinite);
  const integers = [0, ...named.flatMap((value) => [value, value + 1])].sort((a, b) => a - b);
  return integers.map(String).filter(meets).slice(0, 1);
}
