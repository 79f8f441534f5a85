import type { Selection } from '../../core/apis/kubernetes/kinds.ts';
import type { KubeObject, Requirement } from '../../core/apis/kubernetes/objects.ts';
import { matchesSelector } from '../../core/apis/kubernetes/selectors.ts';
import { ServiceError } from '../../core/base/errors.ts';
import { fieldOf } from './patches.ts';

const COMPARISON = /^([\w./-]+)\s*(==?|!=)\s*([\w./:-]*)$/;
const MEMBERSHIP = /^([\w./-]+)\s+(in|notin)\s*\((.*)\)$/;
const EXISTENCE = /^(!?)([\w./-]+)$/;

/** Reads a list's or a watch's label and field selectors. */
export function matcherOf({ labelSelector, fieldSelector }: Selection): (object: KubeObject) => boolean {
  if (!labelSelector && !fieldSelector) return () => true;
  const selector = { matchExpressions: termsOf(labelSelector).map(readLabelTerm) };
  const fieldTests = termsOf(fieldSelector).map(readFieldTerm);
  return (object) =>
    fieldTests.every((test) => test(object)) && matchesSelector(selector, object.metadata.labels ?? {});
}

/** The node that a selection of pods is confined to, if any. An empty name selects the pods that have none. */
export function selectedNode({ kind, fieldSelector = '' }: Selection): string | undefined {
  return kind === 'Pod' ? /(?:^|,)spec\.nodeName==?([^,]*)/.exec(fieldSelector)?.[1] : undefined;
}

function termsOf(selector = ''): string[] {
  return (selector.match(/(?:\([^)]*\)|[^,])+/g) ?? []).map((term) => term.trim());
}

function readLabelTerm(term: string): Requirement {
  const [, key, operator = '', values = ''] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (key !== undefined) {
    const negated = operator === '!=' || operator === 'notin';
    return { key, operator: negated ? 'NotIn' : 'In', values: values.split(',').map((value) => value.trim()) };
  }
  const [, not, name] = EXISTENCE.exec(term) ?? [];
  if (name === undefined) throw new ServiceError('400', `unable to parse the label selector "${term}"`);
  return { key: name, operator: not ? 'DoesNotExist' : 'Exists' };
}

function readFieldTerm(term: string): (object: KubeObject) => boolean {
  const [, path, operator, value] = COMPARISON.exec(term) ?? [];
  if (path === undefined) throw new ServiceError('400', `unable to parse the field selector "${term}"`);
  const names = path.split('.');
  return (object) => (String(names.reduce<unknown>(fieldOf, object) ?? '') === value) !== (operator === '!=');
}
