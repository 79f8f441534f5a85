/** Reads the file that `--scenario` names. docs/simulation.md has the format. */

import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { DAY_MS, parseDuration } from '../../core/kubernetes/duration.ts';
import type { KubeObject } from '../../core/kubernetes/objects.ts';
import { countSet, duration } from '../../core/manifests/fields.ts';
import { readManifest } from '../../core/manifests/read.ts';
import { formatPath, type Problem } from '../../core/manifests/reading.ts';
import { isNot } from '../../core/manifests/rules.ts';
import { closestWord } from '../../core/manifests/spelling.ts';
import type { Scenario, Step, Target } from '../../sim/scenario.ts';
import { type Diagnostic, RefusedInput } from '../errors.ts';
import { type Document, Unquoted } from '../input/document.ts';
import { loadInput } from '../input/load.ts';
import { placeAt, readText, type Source, unreadable } from '../input/sources.ts';
import { parseYaml } from '../input/yaml.ts';
import { forSimulation, MAX_SIMULATED_PODS } from './objects.ts';

const MAX_DAYS = 31;
const MAX_STEPS = 10_000;
const MAX_BYTES = 1024 * 1024;
const SCALABLE_KINDS = ['Deployment', 'StatefulSet', 'ReplicaSet'];

const span = duration.refine(
  (text) => (parseDuration(text) ?? 0) <= MAX_DAYS * DAY_MS,
  isNot(`within the limit of ${MAX_DAYS} days`, `use at most ${MAX_DAYS * 24}h.`),
);
const time = z
  .string()
  .refine(
    (text) => z.iso.datetime({ offset: true }).safeParse(text).success,
    isNot('a time with its zone', 'write it as 2027-01-09T03:00:00Z.'),
  );
const stepSchema = z.object({
  at: span,
  scale: z.string().optional(),
  replicas: z.int().min(0).max(MAX_SIMULATED_PODS).optional(),
  apply: z.string().min(1).optional(),
  delete: z.string().optional(),
  namespace: z.string().optional(),
  interrupt: z.int().min(1).optional(),
});
const scenarioSchema = z.object({
  format: z.literal(1).optional(),
  start: time.optional(),
  duration: span.optional(),
  steps: z.array(stepSchema).max(MAX_STEPS).default([]),
});

type WrittenStep = z.output<typeof stepSchema>;
type Refuse = (problems: readonly Problem[]) => never;

/** `objects` are the cluster's at the start. A step may name those, and any that an earlier step applied. */
export async function loadScenario(
  file: string,
  objects: readonly KubeObject[],
  warnings: Diagnostic[],
): Promise<Scenario> {
  const { source, document } = await readDocument(file);
  const refuse: Refuse = (problems) => {
    throw new RefusedInput(
      problems.map(({ path, cause, fix }) => {
        const locate = () => placeAt(source, document.offsetOf(path));
        return { severity: 'error', summary: 'the scenario is not valid', locate, field: formatPath(path), cause, fix };
      }),
    );
  };
  const reading = readManifest(scenarioSchema, plain(document.value));
  if (!reading.ok) return refuse(reading.problems);
  const { start, duration: length, steps: written } = reading.value;
  const durationMs = parseDuration(length ?? '');
  const timed = written.map((step, index) => ({ step, index, atMs: parseDuration(step.at) ?? 0 }));

  const known = [...objects];
  const steps: Step[] = [];
  for (const { step, index, atMs } of timed.sort((a, b) => a.atMs - b.atMs)) {
    const refuseStep: Refuse = (problems) =>
      refuse(problems.map((each) => ({ ...each, path: ['steps', index, ...each.path] })));
    if (atMs > (durationMs ?? atMs))
      refuseStep([{ path: ['at'], cause: 'it is after the end.', fix: 'raise `duration`, or remove it.' }]);
    checkActions(step, refuseStep);
    if (step.apply === undefined) {
      steps.push(readStep(step, atMs, known, refuseStep));
      continue;
    }
    const input = await loadInput([resolve(dirname(file), step.apply)]);
    if (input.objects.some(({ kind }) => kind === 'Node')) {
      refuseStep([
        {
          path: ['apply'],
          cause: 'it has a Node, which can only be there from the start.',
          fix: 'give Nodes with -f.',
        },
      ]);
    }
    const applied = forSimulation(input.objects, known);
    warnings.push(...input.warnings, ...applied.warnings);
    for (const object of applied.objects) known.push(object);
    steps.push({ atMs, action: 'apply', source: step.apply, objects: applied.objects });
  }
  return { start: start === undefined ? undefined : Date.parse(start), durationMs, steps };
}

async function readDocument(file: string): Promise<{ source: Source; document: Document }> {
  const text = await readText(file, MAX_BYTES).catch((error: unknown) => {
    throw error instanceof RefusedInput
      ? new RefusedInput(
          `the scenario ${file} is larger than the limit of 1 MiB`,
          'put manifests in files of their own.',
        )
      : new RefusedInput([unreadable(file, error)]);
  });
  const source = { file, text, argument: 0, inFolder: false };
  const diagnostics: Diagnostic[] = [];
  const [document, another] = parseYaml(source, diagnostics).filter(
    ({ value }) => value !== null && value !== undefined,
  );
  if (diagnostics.some(({ severity }) => severity === 'error')) throw new RefusedInput(diagnostics);
  if (!document || another)
    throw new RefusedInput(
      `the scenario ${file} must be one YAML document`,
      'give it a list of `steps`. Manifests go after -f.',
    );
  return { source, document };
}

/** Without the spellings that the YAML reader keeps beside numbers and booleans. */
function plain(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value, (_, inner: unknown) => (inner instanceof Unquoted ? inner.value : inner)));
}

function checkActions({ scale, replicas, apply, delete: deleted, interrupt }: WrittenStep, refuse: Refuse): void {
  const count = countSet(scale, apply, deleted, interrupt);
  if (count !== 1)
    refuse([
      { path: [], cause: `it has ${count} actions.`, fix: 'give each step one of scale, apply, delete and interrupt.' },
    ]);
  if (countSet(scale, replicas) === 1) {
    refuse([{ path: ['replicas'], cause: '`scale` and `replicas` go together.', fix: 'write both, or neither.' }]);
  }
}

function readStep(step: WrittenStep, atMs: number, known: readonly KubeObject[], refuse: Refuse): Step {
  const { interrupt, replicas } = step;
  if (interrupt !== undefined) return { atMs, action: 'interrupt', count: interrupt };
  if (replicas === undefined) return { atMs, action: 'delete', target: findTarget(step, 'delete', known, refuse) };
  const scalable = known.filter(({ kind }) => SCALABLE_KINDS.includes(kind));
  return { atMs, action: 'scale', replicas, target: findTarget(step, 'scale', scalable, refuse) };
}

/** Reads `kind/name` as kubectl does. The namespace is needed only to tell two of one name apart. */
function findTarget(
  step: WrittenStep,
  field: 'scale' | 'delete',
  known: readonly KubeObject[],
  refuse: Refuse,
): Target {
  const written = step[field] ?? '';
  const titleOf = ({ kind, metadata }: KubeObject): string => `${kind}/${metadata.name}`.toLowerCase();
  const inScope = known.filter(({ metadata }) => (step.namespace ?? metadata.namespace) === metadata.namespace);
  const matches = inScope.filter((object) => titleOf(object) === written.toLowerCase());
  const [first] = matches;
  if (!first) {
    const titles = inScope.map(titleOf);
    const meant = titles.find((title) => title.endsWith(`/${written}`)) ?? closestWord(written, titles);
    const fix = meant
      ? `did you mean "${meant}"?`
      : 'write kind/name, such as deployment/web, of an object given with -f or applied earlier.';
    return refuse([{ path: [field], cause: `there is no "${written}" to ${field}.`, fix }]);
  }
  if (matches.some(({ metadata }) => metadata.namespace !== first.metadata.namespace)) {
    refuse([{ path: [field], cause: `several namespaces have a "${written}".`, fix: 'add `namespace` to the step.' }]);
  }
  return { kind: first.kind, namespace: first.metadata.namespace, name: first.metadata.name };
}
