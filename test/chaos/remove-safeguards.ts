/** `npm run chaos:safeguards`: shows that the checks can fail, by taking each safeguard out of a temporary bundle. */

import { readFile } from 'node:fs/promises';
import { Argument, Command } from 'commander';
import type { Plugin } from 'esbuild';
import { jobsOption, wholeNumber } from './options.ts';
import { runBatch } from './pool.ts';
import { SAFEGUARDS, type Safeguard } from './safeguards.ts';
import type { Job } from './worker.ts';

const program = new Command('npm run chaos:safeguards --')
  .description('Remove each safeguard in turn, and say which invariant notices.')
  .addArgument(new Argument('[safeguards...]', 'the default is all').choices(Object.keys(SAFEGUARDS)))
  .option('--runs <number>', 'the most seeds to try for each', wholeNumber(1, 1e6), 300)
  .addOption(jobsOption())
  .parse();
const { runs, jobs: threads } = program.opts<{ runs: number; jobs: number }>();

for (const [name, safeguard] of Object.entries(SAFEGUARDS)) {
  if (program.args.length > 0 && !program.args.includes(name)) continue;
  const jobs = Array.from({ length: runs }, (_, index) => ({ seed: index + 1, only: safeguard.faults }));
  const caught = await firstViolation(jobs, [removing(safeguard)]);
  // A seed that fails anyway shows nothing about the safeguard.
  const isShown = caught && !(await firstViolation([caught.job], []));
  const verdict = caught
    ? `${isShown ? 'caught' : 'FAILS EVEN WITH IT,'} by ${caught.rules.join(', ')} at seed ${jobs.indexOf(caught.job) + 1}`
    : `NOT CAUGHT in ${runs} seeds`;
  console.log(`${name.padEnd(26)}${verdict}`);
  if (!isShown) process.exitCode = 1;
}

async function firstViolation<J extends Job>(jobs: readonly J[], plugins: Plugin[]) {
  const found = new Map<Job, string[]>();
  await runBatch({
    jobs,
    threads,
    plugins,
    onOutcome({ violations }, job) {
      if (violations.length > 0) found.set(job, [...new Set(violations.map(({ rule }) => rule))]);
      return found.size > 0 ? 'stop' : undefined;
    },
  });
  const job = jobs.find((each) => found.has(each));
  return job && { job, rules: found.get(job) ?? [] };
}

function removing({ edits }: Safeguard): Plugin {
  return {
    name: 'remove-safeguard',
    setup(build) {
      build.onLoad({ filter: /\/core\/.*\.ts$/ }, async ({ path }) => {
        let contents = await readFile(path, 'utf8');
        for (const [file, text, replacement] of edits.filter(([file]) => path.endsWith(`/${file}`))) {
          if (!contents.includes(text)) throw new Error(`${file} no longer has the text ${text}`);
          contents = contents.replace(text, replacement);
        }
        return { contents, loader: 'ts' };
      });
    },
  };
}
