/** One thing wrong with an object: where, why, and what to do about it. */
export interface Problem {
  readonly path: readonly (string | number)[];
  readonly cause: string;
  readonly fix: string;
}

/** A manifest with its defaults filled in, or everything that is wrong with it. */
export type Reading<T> =
  { readonly ok: true; readonly value: T } | { readonly ok: false; readonly problems: readonly Problem[] };

/** Writes a path as users know it, such as `spec.disruption.budgets[1].duration`. */
export function formatPath(path: Problem['path']): string {
  const steps = path.map((step) =>
    typeof step === 'string' && /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join('').replace(/^\./, '');
}

/** The problems as one message, for a condition or an event. */
export function describeProblems(problems: readonly Problem[]): string {
  return problems.map(({ path, cause, fix }) => `${formatPath(path)}: ${cause} Fix: ${fix}`).join(' ');
}
