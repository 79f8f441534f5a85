import { lintInputOf, type Surroundings } from '../../core/lint/from-cluster.ts';
import { lint } from '../../core/lint/lint.ts';
import { buildPools } from '../../core/provisioning/pools.ts';
import type { AccessOptions, InputOptions } from '../options.ts';
import { loadSituation, type Situation } from '../plan/situation.ts';
import { type LintResult, reported } from './report.ts';

export async function lintCluster(flags: InputOptions & AccessOptions): Promise<LintResult> {
  const situation = await loadSituation(flags);
  const findings = lint(lintInputOf(situation.cluster, surroundingsOf(situation)));
  return { findings: findings.map((finding) => reported(finding)), warnings: situation.warnings };
}

export function surroundingsOf({
  cluster,
  catalog,
  settings,
  resolutionOf,
}: Omit<Situation, 'warnings'>): Surroundings {
  const { pools } = buildPools({
    cluster,
    catalog,
    settings,
    resolutionOf,
    shortages: [],
    learnedOf: () => [],
    usage: new Map(),
  });
  return {
    usablePools: pools,
    partialCatalog: Boolean(catalog.bundled),
    assumedResolution: true,
    hasClusterLimits: Object.keys(settings.clusterLimits).length > 0,
  };
}
