import type {
  PodAffinity,
  PodAffinityTerm,
  Requirement,
  TopologySpreadConstraint,
} from '../../apis/kubernetes/objects.ts';
import type { PodShape } from '../../model/cluster/model.ts';
import type { PlanOptions } from '../../model/plan.ts';

/** The preferences that a pod still insists on. */
export interface Wishes {
  readonly affinity: readonly PodAffinityTerm[];
  readonly antiAffinity: readonly PodAffinityTerm[];
  /** Heaviest first. Only the first is in force. */
  readonly nodeTerms: readonly (readonly Requirement[])[];
  readonly spread: readonly TopologySpreadConstraint[];
  /** It keeps off `PreferNoSchedule` taints that it does not tolerate. */
  readonly choosy: boolean;
}

const NO_WISHES: Wishes = { affinity: [], antiAffinity: [], nodeTerms: [], spread: [], choosy: true };
const ORDER_OF_RELAXING = ['affinity', 'antiAffinity', 'nodeTerms', 'spread'] as const;

/** From all of a pod's preferences down to none, giving up one at a time in Karpenter's order. */
export function relaxationsOf(shape: PodShape, policy: PlanOptions['preferencePolicy'], softTaints: boolean): Wishes[] {
  let wishes = policy === 'Respect' ? wishesOf(shape) : NO_WISHES;
  const steps = [wishes];
  for (const kind of ORDER_OF_RELAXING) {
    while (wishes[kind].length > 0) {
      wishes = { ...wishes, [kind]: wishes[kind].slice(1) };
      steps.push(wishes);
    }
  }
  return softTaints ? [...steps, { ...wishes, choosy: false }] : steps;
}

export function preferredNodeTerms({ affinity }: PodShape): (readonly Requirement[])[] {
  return heaviestFirst(affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution).map(
    ({ preference: { matchExpressions = [], matchFields = [] } }) => [...matchExpressions, ...matchFields],
  );
}

function wishesOf(shape: PodShape): Wishes {
  const preferred = (side?: PodAffinity) =>
    heaviestFirst(side?.preferredDuringSchedulingIgnoredDuringExecution).map(({ podAffinityTerm }) => podAffinityTerm);
  return {
    affinity: preferred(shape.affinity?.podAffinity),
    antiAffinity: preferred(shape.affinity?.podAntiAffinity),
    nodeTerms: preferredNodeTerms(shape),
    spread: shape.spread.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'ScheduleAnyway'),
    choosy: true,
  };
}

function heaviestFirst<T extends { readonly weight: number }>(terms: readonly T[] = []): T[] {
  return terms.toSorted((a, b) => b.weight - a.weight);
}
