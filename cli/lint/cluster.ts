import { lintInputOf, type Surroundings } from '../../core/decide/lint/from-cluster.ts';
import { lint } from '../../core/decide/lint/lint.ts';
import type { AccessOptions, InputOptions } from '../options.ts';
import { poolsOf } from '../plan/plan-input.ts';
import { loadSituation, type Situation } from '../plan/situation.ts';
import { type LintResult, reported } from './report.ts';

export async function lintCluster(flags: InputOptions & AccessOptions): Promise<LintResult> {
  const situation = await loadSituation(flags);
  const findings = lint(lintInputOf(situation.cluster, surroundingsOf(situation)));
  return { findings: findings.map((finding) => reported(finding)), warnings: situation.warnings };
}

export function surroundingsOf(situation: Omit<Situation, 'warnings'>): Surroundings {
  const { catalog, settings } = situation;
  return {
    usablePools: poolsOf(situation).pools,
    partialCatalog: Boolean(catalog.bundled),
    assumedResolution: true,
    hasClusterLimits: Object.keys(settings.clusterLimits).length > 0,
  };
}
