/** Rules about a NodePool's own settings. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import { formatTaint } from '../../apis/kubernetes/taints.ts';
import { isStatic, type NodePool } from '../../apis/manifests/node-pool.ts';
import { fixForResourceName } from '../../apis/manifests/resource-names.ts';
import { closestWord, quote } from '../../base/spelling.ts';
import { NODE_COUNT } from '../../model/plan.ts';
import { budgetWarnings } from '../disruption/budget-warnings.ts';
import type { Finding, LintInput } from './model.ts';
import { allowsCapacityType, contradictionIn, hardTaintsOf, poolRequirementsOf } from './pool-requirements.ts';

const TEMPLATE = ['spec', 'template', 'spec'];

export function poolFindings(input: LintInput): Finding[] {
  const rules = [missingClass, spotAlone, noLimits, unknownLimits, endlessExpiry, budgetFindings];
  return input.pools.flatMap((pool) => rules.flatMap((rule) => rule(pool, input)));
}

export function budgetFindings(subject: NodePool): Finding[] {
  return budgetWarnings(subject).map((warning) => ({ ...warning, subject }));
}

function missingClass(subject: NodePool, { classNames }: LintInput): Finding[] {
  const { name } = subject.spec.template.spec.nodeClassRef;
  if (!classNames || classNames.has(name)) return [];
  const meant = closestWord(name, [...classNames]);
  return [
    {
      rule: 'node-class-missing',
      subject,
      path: [...TEMPLATE, 'nodeClassRef', 'name'],
      message: `No EC2NodeClass ${quote(name)} was found. Without it, the pool launches nothing.`,
      fix: meant ? `did you mean "${meant}"?` : 'add the class, or correct the name.',
    },
  ];
}

function spotAlone(subject: NodePool, { pools }: LintInput): Finding[] {
  if (!allowsCapacityType(subject, 'spot') || allowsCapacityType(subject, 'on-demand')) return [];
  if (!isStatic(subject) && pools.some((other) => isFallback(other, subject))) return [];
  const index = subject.spec.template.spec.requirements.findIndex(({ key }) => key === LABEL.capacityType);
  return [
    {
      rule: 'spot-no-fallback',
      subject,
      path:
        index < 0
          ? ['spec', 'template', 'metadata', 'labels', LABEL.capacityType]
          : [...TEMPLATE, 'requirements', index],
      message:
        'The pool allows spot but not on-demand, and no other pool was found that takes its pods. When EC2 is out of spot capacity, they stay pending.',
      fix: 'allow on-demand too. Spot is still used whenever there is some.',
    },
  ];
}

function isFallback(other: NodePool, spot: NodePool): boolean {
  if (isStatic(other) || !allowsCapacityType(other, 'on-demand')) return false;
  const tolerated = hardTaintsOf(spot).map(formatTaint);
  // A spot pool and its fallback often differ on purpose in labels and types, so only architecture and OS are compared.
  const deciding = [spot, other]
    .flatMap(poolRequirementsOf)
    .filter(({ key }) => key === LABEL.arch || key === LABEL.os);
  return hardTaintsOf(other).every((taint) => tolerated.includes(formatTaint(taint))) && !contradictionIn(deciding);
}

function noLimits(subject: NodePool, { hasClusterLimits }: LintInput): Finding[] {
  if (hasClusterLimits || isStatic(subject) || Object.keys(subject.spec.limits ?? {}).length > 0) return [];
  return [
    {
      rule: 'no-limits',
      subject,
      path: ['spec', 'limits'],
      message: "The pool has no limits. A runaway workload can launch nodes until the account's quota is spent.",
      fix: 'set spec.limits, such as cpu: 1000, well above the most that you expect.',
    },
  ];
}

function unknownLimits(subject: NodePool): Finding[] {
  return Object.keys(subject.spec.limits ?? {}).flatMap((name): Finding[] => {
    const fix = fixForResourceName(name, [NODE_COUNT, 'pods']);
    const message = `No node has a resource ${quote(name)}, so this limits nothing.`;
    return fix ? [{ rule: 'unknown-limit', subject, path: ['spec', 'limits', name], message, fix }] : [];
  });
}

function endlessExpiry(subject: NodePool): Finding[] {
  const { expireAfter, terminationGracePeriod } = subject.spec.template.spec;
  if (expireAfter === 'Never' || terminationGracePeriod !== undefined) return [];
  return [
    {
      rule: 'expiry-without-grace-period',
      subject,
      path: [...TEMPLATE, 'expireAfter'],
      message: `Nodes expire after ${expireAfter}${expireAfter === '720h' ? ', the default' : ''}, and their drain has no deadline. One pod that cannot be evicted keeps an expired node running, closed to other pods.`,
      fix: 'set terminationGracePeriod, after which even protected pods are deleted, or set expireAfter: Never.',
    },
  ];
}
