/** `tenon lint` for the cluster of the user's kubeconfig. */

import { lintInputOf, type Surroundings } from '../../core/decide/lint/from-cluster.ts';
import { lint } from '../../core/decide/lint/lint.ts';
import { viewCluster } from '../../core/decide/provisioning/cluster-view.ts';
import type { Facts } from '../../core/model/facts.ts';
import { loadFacts } from '../input/facts.ts';
import type { AccessOptions, InputOptions } from '../options.ts';
import { type LintResult, reported } from './report.ts';

export async function lintCluster(flags: InputOptions & AccessOptions): Promise<LintResult> {
  const { facts, warnings } = await loadFacts(flags);
  const findings = lint(lintInputOf(facts.snapshot.cluster, surroundingsOf(facts)));
  return { findings: findings.map((finding) => reported(finding)), warnings };
}

export function surroundingsOf(facts: Facts): Surroundings {
  const { catalog, settings } = facts;
  return {
    usablePools: viewCluster(facts).pools,
    partialCatalog: Boolean(catalog.bundled),
    assumedResolution: true,
    hasClusterLimits: Object.keys(settings.clusterLimits).length > 0,
  };
}
