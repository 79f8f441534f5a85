/** A pod's preferences, and the order in which it gives them up when no node meets them. */

import type {
  PodAffinity,
  PodAffinityTerm,
  Requirement,
  TopologySpreadConstraint,
} from '../../apis/kubernetes/objects.ts';
import type { PodShape } from '../../model/cluster/model.ts';
import type { PlanOptions } from '../../model/plan.ts';

/** The preferences that a pod has not yet given up, and that are treated as requirements until it does. */
export interface Preferences {
  readonly affinity: readonly PodAffinityTerm[];
  readonly antiAffinity: readonly PodAffinityTerm[];
  /** Heaviest first. Only the first is in force. */
  readonly nodeTerms: readonly (readonly Requirement[])[];
  readonly spread: readonly TopologySpreadConstraint[];
  /** It keeps off `PreferNoSchedule` taints that it does not tolerate. */
  readonly avoidsSoftTaints: boolean;
}

const NO_PREFERENCES: Preferences = {
  affinity: [],
  antiAffinity: [],
  nodeTerms: [],
  spread: [],
  avoidsSoftTaints: true,
};
const ORDER_OF_RELAXING = ['affinity', 'antiAffinity', 'nodeTerms', 'spread'] as const;

/** From all of a pod's preferences down to none, giving up one at a time in Karpenter's order. */
export function relaxationsOf(
  shape: PodShape,
  policy: PlanOptions['preferencePolicy'],
  softTaints: boolean,
): Preferences[] {
  let preferences = policy === 'Respect' ? preferencesOf(shape) : NO_PREFERENCES;
  const steps = [preferences];
  for (const kind of ORDER_OF_RELAXING) {
    while (preferences[kind].length > 0) {
      preferences = { ...preferences, [kind]: preferences[kind].slice(1) };
      steps.push(preferences);
    }
  }
  return softTaints ? [...steps, { ...preferences, avoidsSoftTaints: false }] : steps;
}

export function preferredNodeTerms({ affinity }: PodShape): (readonly Requirement[])[] {
  return heaviestFirst(affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution).map(
    ({ preference: { matchExpressions = [], matchFields = [] } }) => [...matchExpressions, ...matchFields],
  );
}

function preferencesOf(shape: PodShape): Preferences {
  const preferred = (side?: PodAffinity) =>
    heaviestFirst(side?.preferredDuringSchedulingIgnoredDuringExecution).map(({ podAffinityTerm }) => podAffinityTerm);
  return {
    affinity: preferred(shape.affinity?.podAffinity),
    antiAffinity: preferred(shape.affinity?.podAntiAffinity),
    nodeTerms: preferredNodeTerms(shape),
    spread: shape.spread.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'ScheduleAnyway'),
    avoidsSoftTaints: true,
  };
}

function heaviestFirst<T extends { readonly weight: number }>(terms: readonly T[] = []): T[] {
  return terms.toSorted((a, b) => b.weight - a.weight);
}
