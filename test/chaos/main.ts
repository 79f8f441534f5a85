/** `npm run chaos`. See docs/guarantees.md. */

import { Command, Option } from 'commander';
import { alignColumns, printLines, progressLine } from '../../cli/terminal.ts';
import { HOUR_MS } from '../../core/kubernetes/duration.ts';
import { FAULT_KINDS } from '../../sim/chaos/faults.ts';
import { jobsOption, wholeNumber } from './options.ts';
import { runBatch } from './pool.ts';
import type { Outcome } from './run-seed.ts';

/** From this many runs on, a kind of fault that never struck means that it is broken. */
const RUNS_FOR_EVERY_KIND = 100;
const VIOLATIONS_SHOWN = 5;

const flags = new Command('npm run chaos --')
  .description('Run the whole control plane under seeded faults, and check its guarantees.')
  .option('--seed <number>', 'the first seed', wholeNumber(0, 1e15), 1)
  .option('--runs <number>', 'how many seeds to run', wholeNumber(1, 1e6), 20)
  .addOption(jobsOption())
  .addOption(new Option('--only <kinds...>', 'these kinds of fault, and no others').choices(FAULT_KINDS))
  .option('--trace', 'print the whole trace of every run')
  .parse()
  .opts<{ seed: number; runs: number; jobs: number; only?: string[]; trace?: boolean }>();

const { seed, runs, only } = flags;
const outcomes: Outcome[] = [];
const progress = progressLine();
await runBatch({
  jobs: Array.from({ length: runs }, (_, index) => ({ seed: seed + index, only, wholeTrace: flags.trace })),
  threads: flags.jobs,
  onOutcome(outcome) {
    outcomes.push(outcome);
    progress.clear();
    printLines(describe(outcome));
    progress.show(`${outcomes.length} of ${runs} seeds`);
  },
});
progress.clear();

const sum = (amountOf: (outcome: Outcome) => number): number => outcomes.reduce((all, each) => all + amountOf(each), 0);
const counts = (only ?? FAULT_KINDS).map((kind) => ({
  kind,
  runs: sum(({ faults }) => Number(kind in faults)),
  strikes: sum(({ faults }) => faults[kind] ?? 0),
}));
const failed = sum(({ violations }) => Number(violations.length > 0));
const idle = runs >= RUNS_FOR_EVERY_KIND ? counts.filter(({ strikes }) => strikes === 0) : [];
const rows = counts.filter(({ strikes }) => strikes > 0).map((count) => Object.values(count).map(String));
const hours = Math.round(sum(({ simulatedMs }) => simulatedMs) / HOUR_MS);
printLines([
  ...alignColumns([['FAULT', 'RUNS', 'STRIKES'], ...rows], [1, 2]),
  ...idle.map(({ kind }) => `error: the fault ${kind} never struck`),
  `${runs - failed} of ${runs} seeds passed: ${hours} simulated hours, ${sum(({ launches }) => launches)} launches.`,
]);
if (failed > 0 || idle.length > 0) process.exitCode = 1;

function describe({ seed, violations, trace }: Outcome): string[] {
  if (violations.length === 0) return [...trace];
  return [
    ...trace,
    ...violations.slice(0, VIOLATIONS_SHOWN).map(({ rule, message }) => `seed ${seed} broke ${rule}: ${message}`),
    `replay: npm run chaos -- --seed ${seed} --runs 1 --trace${only ? ` --only ${only.join(' ')}` : ''}`,
    '',
  ];
}
