import { parse } from 'yaml';
import { formatPath } from '../../../../core/apis/manifests/reading.ts';

export const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };

const manifest = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'default' }, spec });

/** Each sample is valid as it is, and takes YAML for the fields to add or replace. */
export function rawPool(spec = '', templateSpec = '', templateMetadata = '') {
  const template = {
    metadata: parse(templateMetadata) ?? undefined,
    spec: { nodeClassRef, requirements: [], ...parse(templateSpec) },
  };
  return manifest('karpenter.sh/v1', 'NodePool', { template, ...parse(spec) });
}

export function rawClass(spec = '') {
  return manifest('karpenter.k8s.aws/v1', 'EC2NodeClass', {
    role: 'nodes',
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: [{ tags: { discovery: 'demo' } }],
    securityGroupSelectorTerms: [{ name: 'nodes' }],
    ...parse(spec),
  });
}

export function rawOverlay(spec = '') {
  return manifest('karpenter.sh/v1alpha1', 'NodeOverlay', { requirements: [], ...parse(spec) });
}

export function rawClaim(spec = '') {
  return manifest('karpenter.sh/v1', 'NodeClaim', { nodeClassRef, requirements: [], ...parse(spec) });
}

export function valueIn(reading) {
  if (!reading.ok) throw new Error(JSON.stringify(reading.problems));
  return reading.value;
}

export function problemsIn(reading): string[] {
  return reading.ok ? [] : reading.problems.map(({ path, cause, fix }) => `${formatPath(path)}: ${cause} ${fix}`);
}
