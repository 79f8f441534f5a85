/** The entry point of the bundle: it answers each job from its parent with an outcome. */

import { parentPort } from 'node:worker_threads';
import { type Crash, runCrash } from './crashes.ts';
import { runSeed } from './run-seed.ts';

export type Job = { readonly seed: number; readonly only?: readonly string[] } | Crash;

parentPort?.on('message', async (job: Job) => {
  parentPort?.postMessage(await ('seed' in job ? runSeed(job.seed, job.only) : runCrash(job)));
});
