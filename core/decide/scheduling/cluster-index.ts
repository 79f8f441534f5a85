/** Look-ups that depend on the cluster alone. Consolidation plans many times over one cluster, and builds them once. */

import { labelValue } from '../../apis/kubernetes/selectors.ts';
import { groupBy } from '../../base/collections.ts';
import { memo } from '../../base/memo.ts';
import type { Cluster, Pod, StorageClass, Volume, VolumeClaim } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import { defaultAmong, unclaimedAmong } from '../../model/cluster/volume-matching.ts';
import {
  affinitySelector,
  labelKeysOf,
  type PodLike,
  type PodSelector,
  requiredAntiAffinity,
} from './pod-selectors.ts';

/** A required anti-affinity term of running pods, which keeps the pods that it selects away from them. */
interface ExistingAntiAffinity {
  readonly selector: PodSelector;
  readonly topologyKey: string;
  readonly owners: Pod[];
}

/** Finds the pods, or pod classes, that a selector matches. */
export class PodLikeIndex<T extends PodLike> {
  readonly #subjects: readonly T[];
  readonly #byLabel = new Map<string, Map<string | undefined, T[]>>();
  readonly #bySelector = new Map<string, readonly T[]>();

  constructor(subjects: readonly T[]) {
    this.#subjects = subjects;
  }

  selectedBy({ id, label, selects }: PodSelector): readonly T[] {
    return memo(this.#bySelector, id, () => (label ? this.#labelled(...label) : this.#subjects).filter(selects));
  }

  #labelled(key: string, value: string): readonly T[] {
    const byValue = memo(this.#byLabel, key, () => groupBy(this.#subjects, ({ labels }) => labelValue(labels, key)));
    return byValue.get(value) ?? [];
  }
}

export interface ClusterIndex {
  /** Unfinished pods that are bound to a node. */
  readonly bound: PodLikeIndex<Pod>;
  /** Bound pods, and those that kube-scheduler has nominated to the node while it preempts others. */
  readonly podsByNode: ReadonlyMap<string | undefined, readonly Pod[]>;
  readonly existingAntiAffinity: readonly ExistingAntiAffinity[];
  /** The pod labels that the anti-affinity of running pods and of DaemonSets reads. */
  readonly labelKeys: ReadonlySet<string>;
  readonly volumeClaims: ReadonlyMap<string, VolumeClaim>;
  readonly volumes: ReadonlyMap<string, Volume>;
  readonly storageClasses: ReadonlyMap<string, StorageClass>;
  readonly attachLimits: ReadonlyMap<string, Readonly<Record<string, number>>>;
  readonly defaultStorageClass: StorageClass | undefined;
  /** PersistentVolumes that no claim has bound or reserved, smallest first. */
  readonly availableVolumes: readonly Volume[];
  /** Unbound volumes, by the claim that their `claimRef` names. */
  readonly reservedVolumes: ReadonlyMap<string | undefined, readonly Volume[]>;
  /** By claim, the bound pods that use it. */
  readonly claimUsers: ReadonlyMap<string, readonly Pod[]>;
  readonly nodeNames: ReadonlySet<string>;
}

const indexes = new WeakMap<Cluster, ClusterIndex>();

export function indexOf(cluster: Cluster): ClusterIndex {
  return memo(indexes, cluster, () => {
    const present = cluster.pods.filter((pod) => !pod.finished && (pod.nodeName || pod.nominatedNodeName));
    const bound = present.filter((pod) => pod.nodeName);
    const withAntiAffinity = bound.filter((pod) => pod.deletedAt === undefined && requiredAntiAffinity(pod).length > 0);
    const shapes = new Set([...withAntiAffinity, ...cluster.daemonSets].map(({ shape }) => shape));
    const unclaimed = groupBy(
      unclaimedAmong(cluster.volumes, cluster.volumeClaims),
      ({ available }) => available?.reservedFor,
    );
    return {
      bound: new PodLikeIndex(bound),
      podsByNode: groupBy(present, (pod) => pod.nodeName ?? pod.nominatedNodeName),
      existingAntiAffinity: existingAntiAffinityOf(withAntiAffinity, cluster),
      labelKeys: new Set([...shapes].flatMap((shape) => requiredAntiAffinity({ shape }).flatMap(labelKeysOf))),
      volumeClaims: new Map(cluster.volumeClaims.map((claim) => [podId(claim), claim])),
      volumes: new Map(cluster.volumes.map((volume) => [volume.name, volume])),
      storageClasses: new Map(cluster.storageClasses.map((storageClass) => [storageClass.name, storageClass])),
      attachLimits: new Map(cluster.attachLimits.map(({ name, byDriver }) => [name, byDriver])),
      defaultStorageClass: defaultAmong(cluster.storageClasses),
      availableVolumes: unclaimed.get(undefined) ?? [],
      reservedVolumes: unclaimed,
      claimUsers: usersByClaim(bound),
      nodeNames: new Set(cluster.nodes.map(({ name }) => name)),
    };
  });
}

/** The pods that use each PersistentVolumeClaim, by its `namespace/name`. */
export function usersByClaim(pods: readonly Pod[]): Map<string, Pod[]> {
  const users = new Map<string, Pod[]>();
  for (const pod of pods) {
    for (const name of pod.volumeClaims) {
      const others = memo(users, `${pod.namespace}/${name}`, (): Pod[] => []);
      if (others.at(-1) !== pod) others.push(pod);
    }
  }
  return users;
}

function existingAntiAffinityOf(pods: readonly Pod[], { namespaces }: Cluster): ExistingAntiAffinity[] {
  const existingAntiAffinity = new Map<string, ExistingAntiAffinity>();
  for (const pod of pods) {
    for (const term of requiredAntiAffinity(pod)) {
      const { topologyKey } = term;
      const selector = affinitySelector(term, pod, namespaces);
      const id = topologyKey + selector.id;
      memo(existingAntiAffinity, id, (): ExistingAntiAffinity => ({ selector, topologyKey, owners: [] })).owners.push(
        pod,
      );
    }
  }
  return [...existingAntiAffinity.values()];
}
