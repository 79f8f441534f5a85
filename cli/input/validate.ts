import * as z from 'zod';
import { readBudgetPolicy } from '../../core/disruption/budget-policy.ts';
import type { KubeObject } from '../../core/kubernetes/objects.ts';
import { readNodeClaim } from '../../core/manifests/node-claim.ts';
import { readNodeClass } from '../../core/manifests/node-class.ts';
import { readNodeOverlay } from '../../core/manifests/node-overlay.ts';
import { readNodePool } from '../../core/manifests/node-pool.ts';
import { readManifest } from '../../core/manifests/read.ts';
import { formatPath, type Problem, type Reading } from '../../core/manifests/reading.ts';
import { quote } from '../../core/manifests/spelling.ts';
import { groupBy } from '../../core/order.ts';
import type { Diagnostic } from '../errors.ts';
import { countOf } from '../terminal.ts';
import { type Fields, isFields, type Path, valueAt } from './document.ts';
import { type Entry, errorIn, titleOf } from './entries.ts';
import { READ_KINDS, SCHEMAS } from './kinds.ts';
import { decidesPlacement, fixForPlaceholder, isForeign, placeholderIn, standInFor } from './placeholders.ts';
import { nearMiss } from './spelling.ts';
import { tidy } from './tidy.ts';

export interface Loaded {
  readonly object: KubeObject;
  readonly entry: Entry;
}

const READERS: Readonly<Record<string, (raw: unknown) => Reading<unknown>>> = {
  // `lazy` hides a schema's fields from `readManifest`, whose search for unknown ones suits only complete schemas.
  ...Object.fromEntries(
    Object.entries(SCHEMAS).map(([kind, schema]) => [
      kind,
      readManifest.bind(
        undefined,
        z.lazy(() => schema),
      ),
    ]),
  ),
  NodePool: readPoolAndBudgets,
  EC2NodeClass: readNodeClass,
  NodeClaim: readNodeClaim,
  NodeOverlay: readNodeOverlay,
};

/** Gives the object if it is valid and of a kind that is read, and otherwise nothing. */
export function validate(given: Entry, diagnostics: Diagnostic[]): Loaded[] {
  const known = READ_KINDS.get(given.kind);
  if (given.apiVersion !== known?.apiVersion) {
    const problem = wrongType(given);
    if (problem) diagnostics.push(errorIn(given, problem));
    return [];
  }
  const { fields, placeholders } = tidy(given.fields);
  const entry = { ...given, fields };
  settleName(entry, known.namespaced);
  const unfilled = placeholders.map((path) => ({ path, name: placeholderIn(String(valueAt(fields, path))) ?? '' }));
  for (const { path } of unfilled) useStandIn(fields, path);
  const found = problemsOf(entry);
  const fatal = unfilled.filter(
    ({ path }) => (decidesPlacement(path) && !isForeign(path)) || found.some((problem) => isSame(problem.path, path)),
  );
  for (const { path, name } of fatal) {
    diagnostics.push(errorIn(entry, { path, cause: `${name} was never filled in.`, fix: fixForPlaceholder(name) }));
  }
  const others = found.filter((problem) => !fatal.some(({ path }) => isSame(problem.path, path)));
  for (const problem of others) diagnostics.push(errorIn(entry, problem));
  const harmless = unfilled.filter((each) => !fatal.includes(each) && !isForeign(each.path));
  for (const [name, uses] of groupBy(harmless, ({ name }) => name))
    diagnostics.push(
      unfilledWarning(
        entry,
        name,
        uses.map(({ path }) => path),
      ),
    );
  return fatal.length + others.length > 0 ? [] : [{ object: fields as KubeObject, entry }];
}

/** Another project's kind may share a name with one of these. Only Kubernetes' and Karpenter's groups hold mistakes. */
function wrongType({ kind, apiVersion }: Entry): Problem | undefined {
  if (!/^[A-Za-z][\w-]*$/.test(kind)) {
    return {
      path: ['kind'],
      cause: `${quote(kind)} is not a kind.`,
      fix: 'write it in plain ASCII letters and digits.',
    };
  }
  const group = apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';
  const isKarpenter = group.startsWith('karpenter.');
  if (group.includes('.') && !isKarpenter && !/^(storage|scheduling|node)\.k8s\.io$/.test(group)) return undefined;
  const known = READ_KINDS.get(kind);
  if (known)
    return {
      path: ['apiVersion'],
      cause: `${kind} is not read as ${apiVersion}.`,
      fix: `write it for ${known.apiVersion}.`,
    };
  const meant = nearMiss(
    kind,
    [...READ_KINDS].filter(([, other]) => other.apiVersion === apiVersion).map(([name]) => name),
  );
  return meant
    ? { path: ['kind'], cause: `${apiVersion} has no kind "${kind}".`, fix: `did you mean "${meant}"?` }
    : undefined;
}

function settleName({ fields: { metadata }, locate }: Entry, namespaced: boolean): void {
  if (!isFields(metadata)) return;
  if (!metadata.name && typeof metadata.generateName === 'string')
    metadata.name = `${metadata.generateName}${locate([]).line}`;
  // kustomize and Helm put a namespace on anything, and the API server drops it from cluster-wide kinds.
  if (namespaced) metadata.namespace ||= 'default';
  else delete metadata.namespace;
}

function useStandIn(fields: Fields, path: Path): void {
  const standIn = standInFor(path, String(valueAt(fields, path)));
  const parent = valueAt(fields, path.slice(0, -1));
  if (standIn && isFields(parent)) parent[String(path.at(-1))] = standIn;
}

/** The controller runs a pool whose budgets it cannot read, and disrupts none of its nodes. A file can be put right first. */
function readPoolAndBudgets(raw: unknown): Reading<unknown> {
  const pool = readNodePool(raw);
  return pool.ok ? readBudgetPolicy(pool.value) : pool;
}

function problemsOf({ kind, fields }: Entry): readonly Problem[] {
  const reading = READERS[kind]?.(fields);
  return reading?.ok === false ? reading.problems : [];
}

function isSame(a: Path, b: Path): boolean {
  return a.length === b.length && a.every((step, index) => step === b[index]);
}

function unfilledWarning(entry: Entry, name: string, [path = [], ...more]: readonly Path[]): Diagnostic {
  return {
    severity: 'warning',
    summary: `${name} was never filled in, in ${titleOf(entry)}`,
    locate: () => entry.locate(path),
    field: formatPath(path) + (more.length > 0 ? `, and ${countOf(more.length, 'other')}` : ''),
    cause: 'the result does not depend on it, but a cluster needs the real value.',
    fix: fixForPlaceholder(name),
  };
}
