/** kube-scheduler's filters that look at one pod and one node, whatever else runs there. */

import { LABEL_ALIASES, TAINT } from '../../apis/kubernetes/names.ts';
import type { Labels, NodeSelectorTerm, Requirement, Taint } from '../../apis/kubernetes/objects.ts';
import { allowsValue, labelValue } from '../../apis/kubernetes/selectors.ts';
import { tolerates } from '../../apis/kubernetes/taints.ts';
import type { DaemonSet, HostPort, PodShape } from '../../model/cluster/model.ts';

const ANY_ADDRESS = ['', '0.0.0.0', '::'];

/** What selectors can see of a node. */
export interface NodeIdentity {
  readonly name: string;
  readonly labels: Labels;
}

/** The kubelet, the cloud controller and the EBS driver give every node the older names of its labels too. */
export function withAliases(labels: Labels): Labels {
  const all = { ...labels };
  for (const [alias, key] of LABEL_ALIASES) {
    const value = labels[key];
    if (value !== undefined) all[alias] ??= value;
  }
  return all;
}

export function unmetRequirement(requirements: readonly Requirement[], labels: Labels): Requirement | undefined {
  return requirements.find((requirement) => !allowsValue(requirement, labelValue(labels, requirement.key)));
}

/** Terms are alternatives, and an empty one matches nothing. */
export function matchesSomeTerm(terms: readonly NodeSelectorTerm[], { name, labels }: NodeIdentity): boolean {
  return terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      !unmetRequirement(matchExpressions, labels) &&
      !unmetRequirement(matchFields, { 'metadata.name': name }),
  );
}

function requiredTerms({ affinity }: PodShape): readonly NodeSelectorTerm[] | undefined {
  return affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

export function selectsNode(shape: PodShape, node: NodeIdentity): boolean {
  const terms = requiredTerms(shape);
  return (
    Object.entries(shape.nodeSelector).every(([key, value]) => node.labels[key] === value) &&
    (!terms || matchesSomeTerm(terms, node))
  );
}

/** The same text for shapes that select the same nodes, and empty for a shape that takes any. */
export function selectionKey(shape: PodShape): string {
  const terms = requiredTerms(shape);
  return terms || Object.keys(shape.nodeSelector).length > 0 ? JSON.stringify([shape.nodeSelector, terms]) : '';
}

export function untoleratedTaint({ tolerations }: PodShape, taints: readonly Taint[]): Taint | undefined {
  return taints.find(
    (taint) =>
      taint.effect !== 'PreferNoSchedule' && taint.key !== TAINT.steering.key && !tolerates(tolerations, taint),
  );
}

/** Whether a node has the devices that a DRA claim asks for is not known, so such a DaemonSet is not counted. */
export function daemonsOn(daemonSets: readonly DaemonSet[], node: NodeIdentity, taints: readonly Taint[]): DaemonSet[] {
  return daemonSets.filter(
    ({ shape }) => !shape.usesDra && !untoleratedTaint(shape, taints) && selectsNode(shape, node),
  );
}

export function portsClash(a: HostPort, b: HostPort): boolean {
  const sharesAddress = a.ip === b.ip || ANY_ADDRESS.includes(a.ip) || ANY_ADDRESS.includes(b.ip);
  return a.port === b.port && a.protocol === b.protocol && sharesAddress;
}
