/** Turns the written steps of a scenario into those that the simulator plays. */

import { resolve } from 'node:path';
import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { countSet } from '../../core/apis/manifests/fields.ts';
import type { Problem } from '../../core/apis/manifests/reading.ts';
import { closestWord } from '../../core/base/spelling.ts';
import type { Step, Target } from '../../sim/scenario.ts';
import { SCALABLE_KINDS } from '../../sim/world/controls.ts';
import type { Diagnostic } from '../errors.ts';
import { loadInput } from '../input/load.ts';
import { forSimulation } from './objects.ts';
import type { WrittenStep } from './scenario-schema.ts';

/** What the steps so far have led to. Reading a step that applies files adds to it. */
interface Stage {
  /** The scenario's, from which the paths of `apply` start. */
  readonly folder: string;
  readonly objects: KubeObject[];
  readonly warnings: Diagnostic[];
}

/** A problem's path starts at the step. */
export async function readStep(step: WrittenStep, atMs: number, stage: Stage): Promise<Step | Problem> {
  const { scale, replicas, apply, interrupt } = step;
  const count = countSet(scale, apply, step.delete, interrupt);
  if (count !== 1) {
    return {
      path: [],
      cause: `it has ${count} actions.`,
      fix: 'give each step one of scale, apply, delete and interrupt.',
    };
  }
  if (countSet(scale, replicas) === 1) {
    return { path: ['replicas'], cause: '`scale` and `replicas` go together.', fix: 'write both, or neither.' };
  }
  if (apply !== undefined) return readApplied(apply, atMs, stage);
  if (interrupt !== undefined) return { atMs, action: 'interrupt', count: interrupt };
  const target = findTarget(step, scale === undefined ? 'delete' : 'scale', stage.objects);
  if ('cause' in target) return target;
  return replicas === undefined ? { atMs, action: 'delete', target } : { atMs, action: 'scale', replicas, target };
}

async function readApplied(source: string, atMs: number, stage: Stage): Promise<Step | Problem> {
  const input = await loadInput([resolve(stage.folder, source)]);
  if (input.objects.some(({ kind }) => kind === 'Node')) {
    return {
      path: ['apply'],
      cause: 'it has a Node, which can only be there from the start.',
      fix: 'give Nodes with -f.',
    };
  }
  const { objects, warnings } = forSimulation(input.objects, stage.objects);
  stage.warnings.push(...input.warnings, ...warnings);
  for (const object of objects) stage.objects.push(object);
  return { atMs, action: 'apply', source, objects };
}

/** Reads `kind/name` as kubectl does. The namespace is needed only to tell two of one name apart. */
function findTarget(step: WrittenStep, field: 'scale' | 'delete', known: readonly KubeObject[]): Target | Problem {
  const written = step[field] ?? '';
  const titleOf = ({ kind, metadata }: KubeObject): string => `${kind}/${metadata.name}`.toLowerCase();
  const inScope = known
    .filter(({ kind }) => field === 'delete' || SCALABLE_KINDS.includes(kind))
    .filter(({ metadata }) => (step.namespace ?? metadata.namespace) === metadata.namespace);
  const matches = inScope.filter((object) => titleOf(object) === written.toLowerCase());
  const [first] = matches;
  if (!first) {
    const titles = inScope.map(titleOf);
    const meant = titles.find((title) => title.endsWith(`/${written}`)) ?? closestWord(written, titles);
    const fix = meant
      ? `did you mean "${meant}"?`
      : 'write kind/name, such as deployment/web, of an object given with -f or applied earlier.';
    return { path: [field], cause: `there is no "${written}" to ${field}.`, fix };
  }
  if (matches.some(({ metadata }) => metadata.namespace !== first.metadata.namespace)) {
    return { path: [field], cause: `several namespaces have a "${written}".`, fix: 'add `namespace` to the step.' };
  }
  return { kind: first.kind, namespace: first.metadata.namespace, name: first.metadata.name };
}
