/** A v1alpha5 Provisioner. Its defaults were not v1's, so whatever it left unsaid is written out. */

import { KINDS } from '../../core/apis/kubernetes/kinds.ts';
import { LABEL } from '../../core/apis/kubernetes/names.ts';
import { quote } from '../../core/base/spelling.ts';
import { canonicalKey } from '../../core/decide/scheduling/requirements.ts';
import { isFields, type Path, valueAt } from '../input/document.ts';
import { placeholderIn } from '../input/placeholders.ts';
import { Draft } from './draft.ts';
import { unusedClassName } from './kubelet.ts';
import { convertNodeTemplate } from './node-class.ts';
import {
  CLASS_REF,
  CONSOLIDATE_AFTER,
  completeClassRef,
  EXPIRE_AFTER,
  NODE_SPEC,
  noteForcedExpiry,
  POLICY,
  removeIfEmpty,
} from './node-pool.ts';

const REQUIREMENTS = [...NODE_SPEC, 'requirements'];
const PROVIDER = ['spec', 'provider'];
const CATEGORY = 'karpenter.k8s.aws/instance-category';
const GENERATION = 'karpenter.k8s.aws/instance-generation';
const TYPE_KEYS = [LABEL.instanceType, 'karpenter.k8s.aws/instance-family', CATEGORY, GENERATION];

/** What the Provisioner's webhook added, unless one of the keys in `unless` was there. */
const IMPLIED = [
  { unless: [LABEL.os], key: LABEL.os, operator: 'In', values: ['linux'] },
  { unless: [LABEL.arch], key: LABEL.arch, operator: 'In', values: ['amd64'] },
  { unless: [LABEL.capacityType], key: LABEL.capacityType, operator: 'In', values: ['on-demand'] },
  { unless: TYPE_KEYS, key: CATEGORY, operator: 'In', values: ['c', 'm', 'r'] },
  { unless: TYPE_KEYS, key: GENERATION, operator: 'Gt', values: ['2'] },
];

export function convertProvisioner(draft: Draft): void {
  for (const field of ['labels', 'annotations']) draft.move(['spec', field], ['spec', 'template', 'metadata', field]);
  draft.move(['spec', 'providerRef'], CLASS_REF);
  completeClassRef(draft);
  for (const field of ['requirements', 'taints', 'startupTaints', 'kubelet'])
    draft.move(['spec', field], [...NODE_SPEC, field]);
  draft.move(['spec', 'kubeletConfiguration'], [...NODE_SPEC, 'kubelet']);
  addImpliedRequirements(draft);
  convertLimits(draft);
  if (!moveSeconds(draft, ['spec', 'ttlSecondsUntilExpired'], EXPIRE_AFTER)) draft.set(EXPIRE_AFTER, 'Never');
  convertConsolidation(draft);
  noteForcedExpiry(draft);
  draft.note(
    ['kind'],
    'drift was off unless a feature gate turned it on. In v1, nodes are replaced when their pool, class or image changes, and by default 10% of a pool is disrupted at a time.',
    'to hold drift back, add a budget of "0" for the reason Drifted, beside one of 10%.',
  );
}

/** Gives each inline `provider` an EC2NodeClass of its own, after its pool. */
export function splitProviders(drafts: readonly Draft[]): Draft[] {
  const nameFor = unusedClassName(drafts);
  return drafts.flatMap((pool) => {
    if (pool.entry.kind !== 'Provisioner' || !pool.isChanged || !pool.has(PROVIDER)) return pool;
    if (pool.has(CLASS_REF)) {
      pool.refuse(PROVIDER, 'provider and providerRef are both given.', 'remove one of them.');
      return pool;
    }
    const name = nameFor(pool.text(['metadata', 'name']) ?? 'default');
    const nodeClass = new Draft(pool.entry, {});
    const nowhere = { entry: pool.entry, path: [...PROVIDER, '(added)'] };
    nodeClass.set([], { apiVersion: KINDS.EC2NodeClass.apiVersion, kind: 'EC2NodeClass', metadata: { name } }, nowhere);
    nodeClass.set(['spec'], pool.get(PROVIDER), pool.originOf(PROVIDER));
    convertNodeTemplate(nodeClass);
    pool.remove(PROVIDER);
    pool.set(CLASS_REF, { name });
    completeClassRef(pool);
    return [pool, nodeClass];
  });
}

function addImpliedRequirements(draft: Draft): void {
  const written = draft.get(REQUIREMENTS) ?? [];
  if (!Array.isArray(written)) return;
  const labels = Object.keys(draft.get(['spec', 'template', 'metadata', 'labels']) ?? {});
  const keys = [...written.map((each) => String(valueAt(each, ['key']))), ...labels].map(canonicalKey);
  const implied = IMPLIED.filter(({ unless }) => !unless.some((key) => keys.includes(key)));
  draft.set(REQUIREMENTS, [...written, ...implied.map(({ unless, ...requirement }) => requirement)]);
}

function convertLimits(draft: Draft): void {
  const path = ['spec', 'limits', 'resources'];
  const resources = draft.get(path);
  if (isFields(resources) && Object.keys(draft.get(['spec', 'limits']) ?? {}).length === 1) {
    draft.set(['spec', 'limits'], resources, draft.originOf(path));
  }
}

function convertConsolidation(draft: Draft): void {
  const enabledAt = ['spec', 'consolidation', 'enabled'];
  const emptyAt = ['spec', 'ttlSecondsAfterEmpty'];
  const written = draft.text(enabledAt) ?? 'false';
  const isOn = /^(true|yes|on)$/i.test(written);
  if (!isOn && !/^(false|no|off)$/i.test(written))
    draft.refuse(enabledAt, `${quote(written)} is neither true nor false.`, 'write one of the two.');
  if (isOn && draft.has(emptyAt)) {
    draft.refuse(emptyAt, 'a Provisioner cannot have both this and consolidation.enabled.', 'remove one of them.');
  }
  draft.set(POLICY, isOn ? 'WhenEmptyOrUnderutilized' : 'WhenEmpty', draft.originOf(enabledAt));
  if (!moveSeconds(draft, emptyAt, CONSOLIDATE_AFTER)) draft.set(CONSOLIDATE_AFTER, isOn ? '0s' : 'Never');
  draft.remove(enabledAt);
  removeIfEmpty(draft, ['spec', 'consolidation']);
}

/** Whether the field was there. The count of seconds stays, since a comment beside it is likely to explain it. */
function moveSeconds(draft: Draft, from: Path, to: Path): boolean {
  const isWritten = draft.has(from);
  const seconds = draft.text(from) ?? '';
  // A unit after `$TTL` would become part of its name.
  const isPlaceholder = placeholderIn(seconds) === seconds && seconds.endsWith('}');
  if (isWritten && !/^\d+$/.test(seconds) && !isPlaceholder)
    draft.refuse(
      from,
      `${quote(seconds)} is not a whole number of seconds.`,
      'write one such as 30, or a variable in braces.',
    );
  draft.move(from, to, () => `${seconds}s`);
  return isWritten;
}
