/** What the API server would add to a pod. LimitRange defaults are left to `clusterFrom`. */

import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { ofKind } from './kinds.ts';
import type { PodSpec } from './pod-schema.ts';

const SYSTEM_PRIORITIES = [
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
] as const;

export interface Admission {
  admit(spec: PodSpec): PodSpec;
  /** What the pods admitted so far name, and the input lacks. */
  readonly unknownPriorityClasses: ReadonlySet<string>;
}

export function admissionFor(objects: readonly KubeObject[]): Admission {
  const classes = ofKind(objects, 'PriorityClass');
  const priorities = new Map([
    ...SYSTEM_PRIORITIES,
    ...classes.map(({ metadata, value }) => [metadata.name, value] as const),
  ]);
  const [byDefault] = classes.filter(({ globalDefault }) => globalDefault).sort((a, b) => a.value - b.value);
  const runtimes = new Map(ofKind(objects, 'RuntimeClass').map((runtime) => [runtime.metadata.name, runtime]));
  const unknownPriorityClasses = new Set<string>();

  function withPriority(spec: PodSpec): PodSpec {
    const priorityClassName = spec.priorityClassName || byDefault?.metadata.name;
    if (spec.priority !== undefined || !priorityClassName) return spec;
    if (!priorities.has(priorityClassName)) unknownPriorityClasses.add(priorityClassName);
    return { ...spec, priorityClassName, priority: priorities.get(priorityClassName) };
  }

  function withRuntime(spec: PodSpec): PodSpec {
    const runtime = runtimes.get(spec.runtimeClassName ?? '');
    if (!runtime) return spec;
    return {
      ...spec,
      overhead: spec.overhead ?? runtime.overhead?.podFixed,
      nodeSelector: { ...runtime.scheduling?.nodeSelector, ...spec.nodeSelector },
      tolerations: [...(spec.tolerations ?? []), ...(runtime.scheduling?.tolerations ?? [])],
    };
  }

  return { admit: (spec) => withRuntime(withPriority(spec)), unknownPriorityClasses };
}
