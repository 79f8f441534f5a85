import { ANNOTATION } from '../../core/apis/kubernetes/names.ts';
import { isFields, type Path } from '../input/document.ts';
import type { Draft } from './draft.ts';

export const NODE_SPEC = ['spec', 'template', 'spec'];
export const CLASS_REF = [...NODE_SPEC, 'nodeClassRef'];
export const EXPIRE_AFTER = [...NODE_SPEC, 'expireAfter'];
export const POLICY = ['spec', 'disruption', 'consolidationPolicy'];
export const CONSOLIDATE_AFTER = ['spec', 'disruption', 'consolidateAfter'];
const CLASS_GROUP = 'karpenter.k8s.aws';

export function convertBetaPool(draft: Draft): void {
  respellPool(draft);
  completeClassRef(draft);
  draft.fill([...NODE_SPEC, 'requirements'], []);
  // v1beta1 served this field of a NodeClaim on pools too, where it had to be empty.
  removeIfEmpty(draft, [...NODE_SPEC, 'resources']);
  if (draft.has(['spec', 'disruption'])) draft.fill(CONSOLIDATE_AFTER, '0s');
  noteForcedExpiry(draft);
}

/** v1beta1's spellings, which also turn up in files that say v1. The kubelet moves later, once all classes are known. */
export function respellPool(draft: Draft): void {
  const before = draft.fields;
  draft.move(['spec', 'disruption', 'expireAfter'], EXPIRE_AFTER);
  if (draft.text(POLICY) === 'WhenUnderutilized') draft.set(POLICY, 'WhenEmptyOrUnderutilized');
  if (draft.has([...CLASS_REF, 'apiVersion'])) completeClassRef(draft);
  if (draft.fields === before) return;
  removeIfEmpty(draft, ['spec', 'disruption']);
  // Karpenter's own CRD requires it wherever `disruption` is written.
  if (draft.has(['spec', 'disruption'])) draft.fill(CONSOLIDATE_AFTER, '0s');
}

export function completeClassRef(draft: Draft): void {
  if (!draft.has(CLASS_REF)) return;
  draft.move([...CLASS_REF, 'apiVersion'], [...CLASS_REF, 'group'], (value) => String(value).split('/')[0]);
  draft.fill([...CLASS_REF, 'group'], CLASS_GROUP);
  if (draft.text([...CLASS_REF, 'kind']) === 'AWSNodeTemplate') draft.set([...CLASS_REF, 'kind'], 'EC2NodeClass');
  draft.fill([...CLASS_REF, 'kind'], 'EC2NodeClass');
}

export function noteForcedExpiry(draft: Draft): void {
  if (draft.text(EXPIRE_AFTER) === 'Never') return;
  draft.note(
    EXPIRE_AFTER,
    'an expired node used to wait for its replacement. In v1 it is drained at once, whatever the budgets.',
    `to have tenon replace it first, annotate the pool with ${ANNOTATION.gracefulExpiry} and a time limit such as 24h.`,
  );
}

export function removeIfEmpty(draft: Draft, path: Path): void {
  const value = draft.get(path) ?? {};
  if (isFields(value) && Object.keys(value).length === 0) draft.remove(path);
}
