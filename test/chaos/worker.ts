/** The entry point of the bundle that runs seeds: it answers each job from its parent with an outcome. */

import { parentPort } from 'node:worker_threads';
import { runSeed } from './run-seed.ts';

const SHORT_TRACE = 25;

export interface Job {
  readonly seed: number;
  readonly only?: readonly string[];
  readonly wholeTrace?: boolean;
}

parentPort?.on('message', async ({ seed, only, wholeTrace }: Job) => {
  const outcome = await runSeed(seed, only);
  const short = outcome.violations.length > 0 ? outcome.trace.slice(-SHORT_TRACE) : [];
  parentPort?.postMessage({ ...outcome, trace: wholeTrace ? outcome.trace : short });
});
