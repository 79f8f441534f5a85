import type { KubeObject, Labels, OwnerReference } from '../../../core/apis/kubernetes/objects.ts';
import type { ApiServer } from '../api-server.ts';
import { keyOf, type PodTemplate } from '../objects.ts';

export function referenceTo({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

export function withLabels(template: PodTemplate | undefined, labels: Labels): PodTemplate {
  return { ...template, metadata: { ...template?.metadata, labels: { ...labels, ...template?.metadata?.labels } } };
}

/** Makes the controllers' pods. Names end in a count and not in random letters, so that they are easy to follow. */
export class PodMaker {
  readonly #api: ApiServer;
  readonly #counts = new Map<string, number>();

  constructor(api: ApiServer) {
    this.#api = api;
  }

  /** `prefix-0`, `prefix-1` and so on. No name is given twice. */
  nextName(namespace: string | undefined, prefix: string): string {
    const key = keyOf({ namespace, name: prefix });
    let count = this.#counts.get(key) ?? 0;
    while (this.#api.get('Pod', `${key}-${count}`)) count++;
    this.#counts.set(key, count + 1);
    return `${prefix}-${count}`;
  }

  create(owner: KubeObject, template: PodTemplate = {}, name?: string): void {
    const { namespace } = owner.metadata;
    const metadata = {
      name: name ?? this.nextName(namespace, owner.metadata.name),
      namespace,
      labels: template.metadata?.labels,
      annotations: template.metadata?.annotations,
      ownerReferences: [referenceTo(owner)],
    };
    this.#api.apply({ apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec });
  }
}
