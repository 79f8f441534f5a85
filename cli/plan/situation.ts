import type { NodeClass } from '../../core/apis/manifests/node-class.ts';
import { assumedResolution } from '../../core/decide/instance-types/assumed.ts';
import type { Catalog } from '../../core/model/catalog.ts';
import type { Cluster } from '../../core/model/cluster/model.ts';
import type { Resolution } from '../../core/model/resolved-class.ts';
import type { Settings } from '../../core/model/settings.ts';
import { regionMismatch } from '../catalog/caveats.ts';
import type { Diagnostic } from '../errors.ts';
import { loadCatalogFile } from '../input/catalog.ts';
import { expandToCluster } from '../input/expand.ts';
import { loadInput } from '../input/load.ts';
import { regionOf } from '../input/region.ts';
import type { AccessOptions, InputOptions } from '../options.ts';
import { GATES_WITH_FILES, settingsFrom } from '../settings.ts';
import { withNodesSized } from './given-nodes.ts';

/** All that a preview is worked out from. */
export interface Situation {
  readonly cluster: Cluster;
  readonly catalog: Catalog;
  readonly settings: Settings;
  readonly resolutionOf: (nodeClass: NodeClass) => Resolution;
  readonly warnings: readonly Diagnostic[];
}

export async function loadSituation(flags: InputOptions & AccessOptions): Promise<Situation> {
  const { filename: files, set = [] } = flags;
  const { cluster, warnings } = files ? await readFiles(files) : await (await import('./live.ts')).readLive(flags);
  const region = flags.region ?? regionOf(cluster);
  const catalog = await loadCatalogFile(flags.catalog, region);
  const settings = settingsFrom(set, { region: catalog.region, gates: files ? GATES_WITH_FILES : [] });
  const resolutionOf = (nodeClass: NodeClass): Resolution => {
    const assumed = assumedResolution(catalog, nodeClass);
    return files ? assumed : withReportedSubnets(assumed, nodeClass);
  };
  const all = [...warnings, ...regionMismatch(catalog, region), ...unreadable(cluster)];
  const situation = { cluster, catalog, settings, resolutionOf, warnings: all };
  return files ? withNodesSized(situation) : situation;
}

async function readFiles(paths: readonly string[]): Promise<Pick<Situation, 'cluster' | 'warnings'>> {
  const input = await loadInput(paths);
  const { cluster, warnings } = expandToCluster(input.objects);
  return { cluster, warnings: [...input.warnings, ...warnings] };
}

/** In a cluster, the controller that runs there has already looked the subnets up. */
function withReportedSubnets(assumed: Resolution, { status }: NodeClass): Resolution {
  const [model] = assumed.subnets;
  if (!model || !status?.subnets?.length) return assumed;
  const subnets = status.subnets.map(({ id, zone, zoneID }) => ({ ...model, id, zone, zoneId: zoneID ?? zone }));
  return { ...assumed, subnets };
}

function unreadable(cluster: Cluster): Diagnostic[] {
  return cluster.unreadable.map(({ kind, namespace, name, cause }) => ({
    severity: 'warning',
    summary: `left out ${kind} "${namespace ? `${namespace}/` : ''}${name}", which cannot be read`,
    cause,
  }));
}
