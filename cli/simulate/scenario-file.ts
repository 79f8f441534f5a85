/** Reads the file that `--scenario` names. */

import { dirname } from 'node:path';
import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { readManifest } from '../../core/apis/manifests/read.ts';
import { formatPath, type Problem } from '../../core/apis/manifests/reading.ts';
import { parseDuration } from '../../core/base/time.ts';
import type { Scenario, Step } from '../../sim/scenario.ts';
import { type Diagnostic, RefusedInput } from '../errors.ts';
import { type Document, Unquoted } from '../input/document.ts';
import { placeAt } from '../input/places.ts';
import { readText, type Source, unreadable } from '../input/sources.ts';
import { parseYaml } from '../input/yaml.ts';
import { scenarioSchema } from './scenario-schema.ts';
import { readStep } from './scenario-steps.ts';

const MAX_BYTES = 1024 * 1024;
const TOO_LATE: Problem = { path: ['at'], cause: 'it is after the end.', fix: 'raise `duration`, or remove it.' };

/** `objects` are the cluster's at the start. A step may name those, and any that an earlier step applied. */
export async function loadScenario(
  file: string,
  objects: readonly KubeObject[],
  warnings: Diagnostic[],
): Promise<Scenario> {
  const { source, document } = await readDocument(file);
  const reading = readManifest(scenarioSchema, plain(document.value));
  if (!reading.ok) throw refusal(reading.problems, source, document);
  const { start, duration, steps: written } = reading.value;
  const durationMs = parseDuration(duration ?? '');
  const timed = written.map((step, index) => ({ step, index, atMs: parseDuration(step.at) ?? 0 }));
  const stage = { folder: dirname(file), objects: [...objects], warnings };
  const steps: Step[] = [];
  const problems: Problem[] = [];
  for (const { step, index, atMs } of timed.sort((a, b) => a.atMs - b.atMs)) {
    const read = atMs > (durationMs ?? atMs) ? TOO_LATE : await readStep(step, atMs, stage);
    if ('cause' in read) problems.push({ ...read, path: ['steps', index, ...read.path] });
    else steps.push(read);
  }
  if (problems.length > 0) throw refusal(problems, source, document);
  return { start: start === undefined ? undefined : Date.parse(start), durationMs, steps };
}

function refusal(problems: readonly Problem[], source: Source, document: Document): RefusedInput {
  return new RefusedInput(
    problems.map(({ path, cause, fix }) => {
      const locate = () => placeAt(source, document.offsetOf(path));
      return { severity: 'error', summary: 'the scenario is not valid', locate, field: formatPath(path), cause, fix };
    }),
  );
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
