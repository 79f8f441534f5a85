/** Reads what the flags of `tenon simulate` name. */

import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import type { Catalog } from '../../core/model/catalog.ts';
import type { Settings } from '../../core/model/settings.ts';
import type { Scenario } from '../../sim/scenario.ts';
import { regionMismatch } from '../catalog/caveats.ts';
import type { Diagnostic } from '../errors.ts';
import { loadCatalogFile } from '../input/catalog.ts';
import { type Input, loadInput } from '../input/load.ts';
import type { AccessOptions, InputOptions } from '../options.ts';
import { GATES_WITH_FILES, settingsFrom } from '../settings.ts';
import { withChanges } from './comparison.ts';
import { forSimulation } from './objects.ts';
import { loadScenario } from './scenario-file.ts';

export interface SetupFlags extends InputOptions, AccessOptions {
  readonly scenario?: string;
  readonly versus?: readonly string[];
  readonly versusSet?: readonly string[];
}

interface Configuration {
  readonly title: string;
  readonly objects: readonly KubeObject[];
  readonly parsedSettings: Settings;
}

export interface Setup {
  /** One, or two to compare. */
  readonly configurations: readonly Configuration[];
  readonly scenario: Scenario;
  readonly catalog: Catalog;
  readonly warnings: readonly Diagnostic[];
}

export async function loadSetup(flags: SetupFlags): Promise<Setup> {
  const { filename = [flags.context ?? 'The cluster'], set = [], versus = [], versusSet = [] } = flags;
  const input = await readStart(flags);
  const start = forSimulation(input.objects);
  const changes = await loadInput(versus);
  const region = flags.region ?? start.region;
  const catalog = await loadCatalogFile(flags.catalog, region);
  const warnings = [...input.warnings, ...start.warnings, ...changes.warnings, ...regionMismatch(catalog, region)];
  const scenario =
    flags.scenario === undefined ? { steps: [] } : await loadScenario(flags.scenario, start.objects, warnings);
  const configure = (title: string, objects: readonly KubeObject[], pairs: readonly string[]): Configuration => ({
    title,
    objects,
    parsedSettings: settingsFrom(pairs, { region: catalog.region, gates: GATES_WITH_FILES }),
  });
  const configurations = [configure([...filename, ...set].join(', '), start.objects, set)];
  if (versus.length + versusSet.length > 0) {
    const { objects } = forSimulation(withChanges(input.objects, changes.objects));
    configurations.push(configure(`with ${[...versus, ...versusSet].join(', ')}`, objects, [...set, ...versusSet]));
  }
  return { configurations, scenario, catalog, warnings };
}

async function readStart(flags: SetupFlags): Promise<Pick<Input, 'objects' | 'warnings'>> {
  if (flags.filename) return loadInput(flags.filename);
  const { copyCluster } = await import('./live.ts');
  return { objects: await copyCluster(flags), warnings: [] };
}
