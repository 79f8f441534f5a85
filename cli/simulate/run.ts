import { formatDuration, MINUTE_MS, SECOND_MS } from '../../core/kubernetes/duration.ts';
import { LABEL } from '../../core/kubernetes/names.ts';
import { groupBy } from '../../core/order.ts';
import { playScenario } from '../../sim/scenario.ts';
import { createWorld, type World } from '../../sim/world.ts';
import { printDiagnostics } from '../diagnostics.ts';
import { type Diagnostic, EXIT } from '../errors.ts';
import { loadCatalogFile } from '../input/catalog.ts';
import { loadInput } from '../input/load.ts';
import type { InputOptions, OutputOptions } from '../options.ts';
import { settingsFrom } from '../settings.ts';
import { countOf, printJson, printLines, progressLine } from '../terminal.ts';
import { forSimulation } from './objects.ts';
import { loadScenario } from './scenario-file.ts';
import { type Report, reportText } from './text.ts';
import { timelineOf } from './timeline.ts';

export type SimulateFlags = InputOptions & OutputOptions & { readonly scenario?: string; readonly seed: number };

/** Giving such an object in a file is as good as turning its gate on. */
const GATES_WITH_FILES = ['NodeOverlay', 'StaticCapacity'];

export async function runSimulation(flags: SimulateFlags): Promise<void> {
  const input = await loadInput(flags.filename ?? []);
  const { objects, warnings } = forSimulation(input.objects);
  const scenario = flags.scenario === undefined ? { steps: [] } : await loadScenario(flags.scenario, objects, warnings);
  const region = objects.find(({ kind, metadata }) => kind === 'Node' && metadata.labels?.[LABEL.region])?.metadata
    .labels?.[LABEL.region];
  const catalog = await loadCatalogFile(flags.catalog, region);
  const parsedSettings = settingsFrom(flags.set ?? [], { region: catalog.region, gates: GATES_WITH_FILES });
  printDiagnostics([...input.warnings, ...warnings]);

  const { seed } = flags;
  const world = await createWorld({ seed, objects, catalog, parsedSettings, start: scenario.start });
  const start = world.clock.now();
  const progress = progressLine();
  world.clock.every(MINUTE_MS, () => progress.show(`Simulated ${formatDuration(world.clock.now() - start)}`));
  const steps = await playScenario(world, scenario).finally(progress.clear);

  const simulatedSeconds = Math.round((world.clock.now() - start) / SECOND_MS);
  const report: Report = { ...world.summary(), seed, simulatedSeconds, timeline: timelineOf(world, steps, start) };
  printDiagnostics([...loggedWarnings(world), ...unpricedInstances(world)]);
  if (flags.output === 'json') printJson(report);
  else printLines(reportText(report, catalog));
  if (report.violations.length > 0) process.exitCode = EXIT.failed;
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
