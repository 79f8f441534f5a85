/** What a check of `tenon doctor` is, and how checks are run. */

import { describeError } from '../../core/base/errors.ts';
import { within } from '../../infra/aws/deadline.ts';
import { allowing } from '../../infra/aws/expected-errors.ts';
import type { Obstacle } from '../../infra/stack/checks/obstacle.ts';

export type Problem = Obstacle;

export interface Check {
  readonly name: string;
  run(): Promise<readonly Problem[]>;
}

export interface Outcome {
  readonly name: string;
  readonly status: 'ok' | 'warning' | 'failed';
  readonly problems: readonly Obstacle[];
}

/** A check that cannot be made fails, and the others go on. */
export function runChecks(checks: readonly Check[]): Promise<Outcome[]> {
  return Promise.all(
    checks.map(async ({ name, run }): Promise<Outcome> => {
      const found = await run().catch((error: unknown): Problem[] => [unchecked(error)]);
      const status = found.length === 0 ? 'ok' : found.every(({ warning }) => warning) ? 'warning' : 'failed';
      return { name, status, problems: found.map(({ problem, fix }) => ({ problem, fix })) };
    }),
  );
}

function unchecked(error: unknown): Problem {
  return {
    problem: `could not be checked: ${describeError(error)}`,
    fix: 'check your network, and that you have the permissions listed in docs/commands.md',
  };
}

const TIME_LIMIT_MS = 20_000;
const MISSING = ['ResourceNotFoundException', 'NoSuchEntityException'];

/** Makes one SDK call, and gives undefined if what it asks about does not exist. */
export function lookUp<T>(call: (options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T | undefined> {
  return allowing(MISSING, within(TIME_LIMIT_MS, call));
}
