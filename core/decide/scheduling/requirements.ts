/** Requirements, judged against the labels of one node. A planned node is only ever a set of such concrete nodes. */

import { LABEL_ALIASES } from '../../apis/kubernetes/names.ts';
import type { Labels, NodeSelectorTerm, Requirement, Taint } from '../../apis/kubernetes/objects.ts';
import { allowsValue, labelValue } from '../../apis/kubernetes/selectors.ts';
import { isSoft, tolerates } from '../../apis/kubernetes/taints.ts';
import type { PodShape } from '../../model/cluster/model.ts';

/** Reads one label of a node. A function saves merging the labels of a pool, a type and an offering into one object. */
export type LabelReader = (key: string) => string | undefined;

/** Alternatives, each a list of requirements that must all hold. With no alternative, nothing matches. */
export type Terms = readonly (readonly Requirement[])[];

/** `matchFields` can name only this. It is read like a label. */
export const NODE_NAME = 'metadata.name';
export const ANY_NODE: Terms = [[]];

export function canonicalKey(key: string): string {
  return LABEL_ALIASES.get(key) ?? key;
}

export function readerOf(labels: Labels, nodeName?: string): LabelReader {
  return (key) => (key === NODE_NAME ? nodeName : (labelValue(labels, key) ?? labelValue(labels, canonicalKey(key))));
}

export function meetsRequirements(labels: Labels, requirements: readonly Requirement[]): boolean {
  return meetsAll(readerOf(labels), requirements);
}

export function meetsAll(read: LabelReader, requirements: readonly Requirement[]): boolean {
  return requirements.every((requirement) => allowsValue(requirement, read(requirement.key)));
}

export function meetsAny(read: LabelReader, terms: Terms): boolean {
  return terms.some((term) => meetsAll(read, term));
}

export function requirementsOf(labels: Labels): Requirement[] {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

/** As in kube-scheduler, an empty term matches no node. */
export function termsOf(terms: readonly NodeSelectorTerm[]): Terms {
  return terms
    .map(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields])
    .filter((term) => term.length > 0);
}

export function bothOf(first: Terms, second: Terms): Terms {
  return first.flatMap((a) => second.map((b) => [...a, ...b]));
}

/** A pod's node selector with each alternative of its required node affinity. */
export function requiredTerms(shape: PodShape): Terms {
  const required = shape.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return bothOf([requirementsOf(shape.nodeSelector)], required ? termsOf(required.nodeSelectorTerms) : ANY_NODE);
}

/** The first taint that keeps the pod off a node. `PreferNoSchedule` counts only with `avoidsSoftTaints`. */
export function blockingTaint(shape: PodShape, taints: readonly Taint[], avoidsSoftTaints = false): Taint | undefined {
  return taints.find((taint) => (avoidsSoftTaints || !isSoft(taint)) && !tolerates(shape.tolerations, taint));
}

export function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === 'In' && values.length === 1) return `${key}=${values[0]}`;
  return values.length > 0 ? `${key} ${operator} [${values.join(', ')}]` : `${key} ${operator}`;
}
