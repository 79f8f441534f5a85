/** Runs seeds in worker threads, from a bundle: that is faster, and later edits cannot change a run under way. */

import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build, type Plugin } from 'esbuild';
import type { Outcome } from './outcome.ts';
import type { Job } from './worker.ts';

/** A run makes much short-lived garbage. */
const YOUNG_GENERATION_MB = 192;

export interface Batch {
  readonly jobs: readonly Job[];
  readonly threads: number;
  readonly plugins?: Plugin[];
  /** Gives `stop` to start no more jobs. */
  readonly onOutcome: (outcome: Outcome, job: Job) => 'stop' | undefined;
}

export async function runBatch({ jobs, threads, plugins, onOutcome }: Batch): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'tenon-chaos-'));
  const outfile = join(folder, 'worker.cjs');
  const waiting = jobs.toReversed();
  const work = async (): Promise<void> => {
    const worker = new Worker(outfile, {
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    });
    for (let job = waiting.pop(); job; job = waiting.pop()) {
      worker.postMessage(job);
      const [outcome] = await once(worker, 'message').catch((cause) => {
        throw new Error(`${JSON.stringify(job)} crashed the simulator`, { cause });
      });
      if (onOutcome(outcome, job) === 'stop') waiting.length = 0;
    }
    await worker.terminate();
  };
  try {
    const entryPoints = [fileURLToPath(new URL('worker.ts', import.meta.url))];
    await build({ entryPoints, outfile, plugins, bundle: true, platform: 'node', logLevel: 'error' });
    await Promise.all(Array.from({ length: Math.min(threads, jobs.length) }, work));
  } finally {
    await rm(folder, { recursive: true });
  }
}
