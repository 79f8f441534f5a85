/** `npm run chaos`. See docs/guarantees.md. */

import { Command, Option } from 'commander';
import { alignColumns, printLines, progressLine } from '../../cli/terminal.ts';
import { HOUR_MS } from '../../core/base/time.ts';
import { FAULT_KINDS } from '../../sim/chaos/faults.ts';
import { callsOf, WORKFLOWS, type WorkflowName } from './crashes.ts';
import { jobsOption, wholeNumber } from './options.ts';
import type { Outcome } from './outcome.ts';
import { runBatch } from './pool.ts';
import type { Job } from './worker.ts';

/** From this many seeds on, a kind of fault that never struck means that it is broken. */
const RUNS_FOR_EVERY_KIND = 100;
const VIOLATIONS_SHOWN = 5;
const SHORT_TRACE = 25;

interface Flags {
  readonly seed: number;
  readonly runs: number;
  readonly jobs: number;
  readonly only?: string[];
  readonly crashes?: true | WorkflowName[];
  readonly call?: number;
  readonly trace?: boolean;
}

const crashesOption = new Option('--crashes [workflows...]', 'in place of seeds, crash workflows at every call');
const flags = new Command('npm run chaos --')
  .description('Run the whole control plane under seeded faults, and check its guarantees.')
  .option('--seed <number>', 'the first seed', wholeNumber(0, 1e15), 1)
  .option('--runs <number>', 'how many seeds to run', wholeNumber(1, 1e6), 20)
  .addOption(new Option('--only <kinds...>', 'these kinds of fault, and no others').choices(FAULT_KINDS))
  .addOption(crashesOption.choices(Object.keys(WORKFLOWS)).conflicts(['seed', 'runs', 'only']))
  .addOption(
    new Option('--call <number>', 'crash at this call alone').argParser(wholeNumber(0, 1e6)).implies({ crashes: true }),
  )
  .option('--trace', 'print the whole trace of every run')
  .addOption(jobsOption())
  .parse()
  .opts<Flags>();

const jobs = await jobsOf(flags);
const outcomes: Outcome[] = [];
const progress = progressLine();
await runBatch({
  jobs,
  threads: flags.jobs,
  onOutcome(outcome, job) {
    outcomes.push({ ...outcome, trace: [] });
    progress.clear();
    printLines(describe(outcome, job));
    progress.show(`${outcomes.length} of ${jobs.length} runs`);
  },
});
progress.clear();
process.exitCode = summarize() ? 0 : 1;

async function jobsOf({ seed, runs, only, crashes, call }: Flags): Promise<Job[]> {
  if (!crashes) return Array.from({ length: runs }, (_, index) => ({ seed: seed + index, only }));
  const all: Job[] = [];
  for (const workflow of crashes === true ? (Object.keys(WORKFLOWS) as WorkflowName[]) : crashes) {
    for (const each of call === undefined ? (await callsOf(workflow)).keys() : [call]) {
      all.push({ workflow, call: each });
    }
  }
  return all;
}

function describe({ violations, trace }: Outcome, job: Job): readonly string[] {
  if (violations.length === 0) return flags.trace ? trace : [];
  const [title, replay] =
    'seed' in job
      ? [`seed ${job.seed}`, `--seed ${job.seed} --runs 1${job.only ? ` --only ${job.only.join(' ')}` : ''}`]
      : [`a crash after call ${job.call}`, `--crashes ${job.workflow} --call ${job.call}`];
  return [
    ...(flags.trace ? trace : trace.slice(-SHORT_TRACE)),
    ...violations.slice(0, VIOLATIONS_SHOWN).map(({ rule, message }) => `${title} broke ${rule}: ${message}`),
    `replay: npm run chaos -- ${replay} --trace`,
    '',
  ];
}

/** Says whether all is well. */
function summarize(): boolean {
  const sum = (amountOf: (outcome: Outcome) => number): number =>
    outcomes.reduce((all, each) => all + amountOf(each), 0);
  const counts = (flags.only ?? FAULT_KINDS).map((kind) => ({
    kind,
    runs: sum(({ faults }) => Number(kind in faults)),
    strikes: sum(({ faults }) => faults[kind] ?? 0),
  }));
  const passed = sum(({ violations }) => Number(violations.length === 0));
  const idle = !flags.crashes && jobs.length >= RUNS_FOR_EVERY_KIND ? counts.filter(({ runs }) => runs === 0) : [];
  const rows = counts.filter(({ runs }) => runs > 0).map((count) => Object.values(count).map(String));
  const hours = Math.round(sum(({ simulatedMs }) => simulatedMs) / HOUR_MS);
  printLines([
    ...alignColumns([['FAULT', 'RUNS', 'STRIKES'], ...rows], [1, 2]),
    ...idle.map(({ kind }) => `error: the fault ${kind} never struck`),
    `${passed} of ${jobs.length} runs passed, with ${hours} simulated hours and ${sum(({ launches }) => launches)} launches.`,
  ]);
  return passed === jobs.length && idle.length === 0;
}
