import { KINDS, type Kind, type Selection } from '../../core/apis/kubernetes/kinds.ts';
import type { ObjectRef } from '../../core/ports/kube.ts';

export function collectionPath(kind: Kind, namespace?: string): string {
  const { apiVersion, plural, namespaced } = KINDS[kind];
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const scope = namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : '';
  return `${root}/${apiVersion}${scope}/${plural}`;
}

export function objectPath({ kind, namespace = 'default', name }: ObjectRef, subresource?: string): string {
  return `${collectionPath(kind, namespace)}/${segment(name)}${subresource ? `/${subresource}` : ''}`;
}

export function selectionPath(
  { kind, labelSelector, fieldSelector }: Selection,
  parameters: Readonly<Record<string, string | number | boolean | undefined>>,
): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ labelSelector, fieldSelector, ...parameters })) {
    if (value !== undefined) query.set(name, String(value));
  }
  return `${collectionPath(kind)}?${query}`;
}

/** Without this check, deleting an object with an empty name would delete its whole collection. */
function segment(name: string): string {
  if (name === '' || name === '.' || name === '..') throw new Error(`"${name}" is not the name of a Kubernetes object`);
  return encodeURIComponent(name);
}
