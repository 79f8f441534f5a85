/** Puts objects from files into a cluster, as if they had been there for a while. */

import type { KubeObject, OwnerReference } from '../../core/apis/kubernetes/objects.ts';
import { formatTime } from '../../core/base/time.ts';
import type { ApiServer } from '../cluster/api-server.ts';
import { replicaSetFor } from '../cluster/controllers/deployments.ts';
import type { PodMaker } from '../cluster/controllers/new-pods.ts';
import { controllerOf, isActive, isDaemonPod, keyOf, type PodObject } from '../cluster/objects.ts';

/** Owners go in before what they own. Kinds that are not listed go first. */
const ORDER = ['Node', 'Deployment', 'ReplicaSet', 'Pod'];

export class GivenObjects {
  readonly #api: ApiServer;
  /** UIDs of pods whose controller is not simulated, and which get a successor from here. */
  readonly #orphans = new Set<string | undefined>();

  constructor(api: ApiServer, podMaker: PodMaker) {
    this.#api = api;
    api.onChange('Pod', ({ object }) => {
      if (!object.metadata.deletionTimestamp || !this.#orphans.delete(object.metadata.uid)) return;
      api.clock.after(0, () => this.#succeed(object, podMaker));
    });
  }

  /** Files and the virtual clock have no time in common, so new objects date from `createdAt`. */
  apply(objects: readonly KubeObject[], createdAt = this.#api.clock.now()): void {
    const creationTimestamp = formatTime(createdAt);
    for (const given of objects.toSorted((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind))) {
      const object = { ...given, metadata: { ...given.metadata, creationTimestamp } };
      if (object.kind === 'Pod') this.#applyPod(object as KubeObject as PodObject);
      else this.#ensureNamespaceOf(this.#api.apply(this.#withLiveOwners(object)));
    }
  }

  #applyPod(given: PodObject): void {
    const { namespace = 'default' } = given.metadata;
    const owner = controllerOf(given);
    if (owner?.kind === 'ReplicaSet') this.#ensureReplicaSet(namespace, owner.name);
    const { nodeName } = given.spec;
    const isRunning = nodeName && (given.status?.phase ?? 'Running') === 'Running';
    const running = {
      phase: 'Running',
      startTime: given.metadata.creationTimestamp,
      conditions: [{ type: 'Ready', status: 'True' }],
    };
    const status = isRunning ? { ...running, ...given.status } : given.status;
    const deletion = given.metadata.deletionTimestamp && { deletionTimestamp: undefined };
    const pod = this.#api.apply(
      this.#withLiveOwners({ ...given, metadata: { ...given.metadata, ...deletion }, status }),
    );
    if (deletion) this.#api.delete(pod);
    else if (owner && isActive(given) && !isDaemonPod(given) && !this.#find(owner, namespace))
      this.#orphans.add(pod.metadata.uid);
    this.#ensureNamespaceOf(pod);
  }

  /** Files often have a Deployment and its pods, without the ReplicaSet between them. */
  #ensureReplicaSet(namespace: string, name: string): void {
    if (this.#api.get('ReplicaSet', keyOf({ namespace, name }))) return;
    const deployment = [name, name.replace(/-[^-]+$/, '')]
      .map((candidate) => this.#api.get('Deployment', keyOf({ namespace, name: candidate })))
      .find(Boolean);
    if (deployment) this.#api.apply(replicaSetFor(deployment, name, deployment.spec?.replicas ?? 1));
  }

  #withLiveOwners(object: KubeObject): KubeObject {
    const { namespace = 'default', ownerReferences } = object.metadata;
    const owners = ownerReferences?.map((owner) => ({
      ...owner,
      uid: this.#find(owner, namespace)?.metadata.uid ?? owner.uid,
    }));
    return { ...object, metadata: { ...object.metadata, ownerReferences: owners } };
  }

  #find({ kind, name }: OwnerReference, namespace: string): KubeObject | undefined {
    return this.#api.get(kind, keyOf({ namespace, name })) ?? this.#api.get(kind, name);
  }

  #succeed({ apiVersion, kind, metadata, spec }: PodObject, podMaker: PodMaker): void {
    const { namespace, labels, annotations, ownerReferences } = metadata;
    const name = podMaker.nextName(namespace, metadata.name.replace(/-\d+$/, ''));
    const successor = { name, namespace, labels, annotations, ownerReferences };
    this.#orphans.add(
      this.#api.apply({ apiVersion, kind, metadata: successor, spec: { ...spec, nodeName: undefined } }).metadata.uid,
    );
  }

  #ensureNamespaceOf({ metadata: { namespace: name } }: KubeObject): void {
    if (!name || this.#api.get('Namespace', name)) return;
    this.#api.apply({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name, labels: { 'kubernetes.io/metadata.name': name } },
    });
  }
}
