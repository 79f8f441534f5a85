import type { Catalog } from '../../core/capacity/catalog.ts';
import { formatDuration, MINUTE_MS, SECOND_MS } from '../../core/kubernetes/duration.ts';
import type { KubeObject } from '../../core/kubernetes/objects.ts';
import { groupBy } from '../../core/order.ts';
import type { Settings } from '../../core/settings.ts';
import { playUnderFaults } from '../../sim/chaos/play.ts';
import { playScenario, type Scenario } from '../../sim/scenario.ts';
import { createWorld, type World } from '../../sim/world.ts';
import { printDiagnostics } from '../diagnostics.ts';
import { type Diagnostic, EXIT } from '../errors.ts';
import { loadCatalogFile } from '../input/catalog.ts';
import { loadInput } from '../input/load.ts';
import type { InputOptions, OutputOptions } from '../options.ts';
import { writeReport } from '../report/file.ts';
import { reportPage } from '../report/page.ts';
import { type RunData, runDataOf } from '../report/run-data.ts';
import { settingsFrom } from '../settings.ts';
import { countOf, printJson, printLines, progressLine } from '../terminal.ts';
import { comparisonText, withChanges } from './comparison.ts';
import { forSimulation } from './objects.ts';
import { loadScenario } from './scenario-file.ts';
import { type Report, reportText } from './text.ts';
import { timelineOf } from './timeline.ts';

export interface SimulateFlags extends InputOptions, OutputOptions {
  readonly scenario?: string;
  readonly seed: number;
  readonly faults?: boolean;
  readonly report?: string;
  readonly versus?: readonly string[];
  readonly versusSet?: readonly string[];
}

interface Configuration {
  readonly title: string;
  readonly objects: readonly KubeObject[];
  readonly parsedSettings: Settings;
}

/** Giving such an object in a file is as good as turning its gate on. */
const GATES_WITH_FILES = ['NodeOverlay', 'StaticCapacity'];

export async function runSimulation(flags: SimulateFlags): Promise<void> {
  const { filename = [], set = [], versus = [], versusSet = [] } = flags;
  const input = await loadInput(filename);
  const { objects, region, warnings } = forSimulation(input.objects);
  const scenario = flags.scenario === undefined ? { steps: [] } : await loadScenario(flags.scenario, objects, warnings);
  const catalog = await loadCatalogFile(flags.catalog, region);
  const settingsWith = (pairs: readonly string[]) =>
    settingsFrom(pairs, { region: catalog.region, gates: GATES_WITH_FILES });
  const configurations: Configuration[] = [
    { title: [...filename, ...set].join(', '), objects, parsedSettings: settingsWith(set) },
  ];
  if (versus.length + versusSet.length > 0) {
    const changes = versus.length > 0 ? await loadInput(versus) : { objects: [], warnings: [] };
    warnings.push(...changes.warnings);
    configurations.push({
      title: `with ${[...versus, ...versusSet].join(', ')}`,
      objects: forSimulation(withChanges(input.objects, changes.objects)).objects,
      parsedSettings: settingsWith([...set, ...versusSet]),
    });
  }
  printDiagnostics([...input.warnings, ...warnings]);

  // A long run is not to be lost to a mistyped path.
  if (flags.report !== undefined) await writeReport(flags.report, '', 'a');
  const runs = await playAll(configurations, scenario, catalog, flags);
  const [first, second] = runs.map(({ report }) => report);
  if (flags.output === 'json') printJson({ ...first, versus: second });
  else if (first) printLines(second ? comparisonText(runs) : reportText(first, catalog));
  if (runs.some(({ report }) => report.violations.length > 0)) process.exitCode = EXIT.failed;
  if (flags.report !== undefined) await writeReport(flags.report, reportPage(runs, catalog), 'w');
}

async function playAll(
  configurations: readonly Configuration[],
  scenario: Scenario,
  catalog: Catalog,
  { seed, faults }: SimulateFlags,
): Promise<RunData[]> {
  const progress = progressLine();
  const played = [];
  for (const { title, ...configuration } of configurations) {
    const options = { ...configuration, seed, catalog, start: scenario.start };
    const world = await createWorld(options);
    const start = world.clock.now();
    world.clock.every(MINUTE_MS, () => progress.show(`Simulated ${formatDuration(world.clock.now() - start)}`));
    const playing = faults
      ? playUnderFaults(world, await createWorld(options), scenario)
      : playScenario(world, scenario).then((steps) => ({ steps }));
    played.push({ title, world, start, ...(await playing.finally(progress.clear)) });
  }
  // Costs compare only over the same time, so the run that settled sooner goes on to the other's end.
  const lengthMs = Math.max(...played.map(({ world, start }) => world.clock.now() - start));
  const runs: RunData[] = [];
  for (const { title, world, start, steps, ...ofFaults } of played) {
    const leftMs = start + lengthMs - world.clock.now();
    if (leftMs > 0) await world.runFor(leftMs).finally(progress.clear);
    const simulatedSeconds = Math.round(lengthMs / SECOND_MS);
    const report: Report = {
      ...world.summary(),
      ...ofFaults,
      seed,
      simulatedSeconds,
      timeline: timelineOf(world, steps, start),
    };
    printDiagnostics([...(faults ? [] : loggedWarnings(world)), ...unpricedInstances(world)]);
    runs.push(runDataOf(title, world, report, start));
  }
  return runs;
}

/** The first of each kind of complaint in tenon's log. */
function loggedWarnings({ history }: World): Diagnostic[] {
  const complaints = history.logs.filter(({ level }) => level === 'warn' || level === 'error');
  return [...groupBy(complaints, ({ message }) => message)].map(([message, lines]) => ({
    severity: 'warning',
    summary: `tenon logged "${message}"${lines.length > 1 ? ` ${lines.length} times` : ''}`,
    cause: JSON.stringify(lines[0]?.fields),
  }));
}

function unpricedInstances({ machines }: World): Diagnostic[] {
  const count = machines.all().filter(({ price }) => price === 0).length;
  const summary = `the cost leaves out ${countOf(count, 'instance')} that the catalog has no price for`;
  return count === 0 ? [] : [{ severity: 'warning', summary }];
}
