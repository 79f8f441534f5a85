import type { NodeSelectorTerm, Taint } from '../../../core/apis/kubernetes/objects.ts';
import { matchesSelector } from '../../../core/apis/kubernetes/selectors.ts';
import { tolerates } from '../../../core/apis/kubernetes/taints.ts';
import type { NodeObject, PodSpec } from '../objects.ts';

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** An empty term matches no node. */
export function matchesTerm({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, node: NodeObject): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchesSelector({ matchExpressions }, node.metadata.labels ?? {}) &&
    matchesSelector({ matchExpressions: matchFields }, { 'metadata.name': node.metadata.name })
  );
}

export function matchesNodeAffinity({ nodeSelector, affinity }: PodSpec, node: NodeObject): boolean {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return (
    matchesSelector({ matchLabels: nodeSelector }, node.metadata.labels ?? {}) &&
    (terms?.some((term) => matchesTerm(term, node)) ?? true)
  );
}

/** The taints that keep the pod off the node. A cordon counts as one. */
export function untoleratedTaints({ tolerations = [] }: PodSpec, { spec }: NodeObject): Taint[] {
  const taints = [...(spec?.taints ?? []), ...(spec?.unschedulable ? [CORDON] : [])];
  return taints.filter((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(tolerations, taint));
}

/** The one node that its affinity names, as a DaemonSet pod's does. */
export function pinnedNodeOf({ affinity }: PodSpec): string | undefined {
  const [term, another] =
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const field = term?.matchFields?.find(({ operator, values }) => operator === 'In' && values?.length === 1);
  return another ? undefined : field?.values?.[0];
}
